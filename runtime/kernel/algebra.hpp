// The solvers' work on whole vectors, one entry or row at a time, for the host and for devices.
// The loops wait on memory, and unrolling them would only slow the compilation of every CUDA module.
#pragma once

#include <weakform/runtime/kernel/math.hpp>

namespace weakform::kernel {

/// The magnitude of NaN is infinite, so that no comparison takes it for small. A branch on the sign would be
/// mispredicted half of the time.
WEAKFORM_KERNEL double magnitude(double x) { return abs(x) >= 0 ? abs(x) : infinity(); }

WEAKFORM_KERNEL double larger(double a, double b) { return a > b ? a : b; }

/// A further factor, from numbers that earlier kernels have left on a device. What is null is one.
struct Quotient {
  const double *top = nullptr, *bottom = nullptr;

  /// Over zero, it is zero.
  [[nodiscard]] WEAKFORM_KERNEL double times(double factor) const {
    if (top) factor *= *top;
    return !bottom ? factor : *bottom == 0 ? 0 : factor / *bottom;
  }
};

/// A multiple of a vector. With no vector, every entry is the factor.
struct Term {
  double factor;
  const double* values;
  Quotient also = {};

  WEAKFORM_KERNEL double operator[](Offset k) const { return also.times(factor) * (values ? values[k] : 1); }
};

/// Sets each entry of a vector from the same entry of others, which may be that vector.
struct Entrywise {
  static constexpr const char* entry_point = "weakform_entrywise";
  enum class Formula : int {
    sum,           // (x + y) / divisor + z
    larger,        // max(|x|, |y|)
    nonzero,       // x, or y where that is zero
    pseudorandom,  // x + y times a number in [-1, 1] that depends on the position alone
  };
  Offset count;
  Formula formula;
  Term x, y, z;
  const double* divisor;
  double* out;

  WEAKFORM_KERNEL void operator()(Offset k) const {
    if (formula == Formula::sum) {
      out[k] = (divisor ? (x[k] + y[k]) / divisor[k] : x[k] + y[k]) + z[k];
    } else if (formula == Formula::larger) {
      out[k] = larger(magnitude(x[k]), magnitude(y[k]));
    } else if (formula == Formula::nonzero) {
      out[k] = x[k] != 0 ? x[k] : y[k];
    } else {
      unsigned long long bits = (k + 1) * 0x9e3779b97f4a7c15ULL;
      bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9ULL;
      out[k] = x[k] + y[k] * (static_cast<double>(bits >> 32) / 2147483648.0 - 1);
    }
  }
};

/// Copies entries between listed positions. With no list they are the first `count`.
struct CopyEntries {
  static constexpr const char* entry_point = "weakform_copy_entries";
  Offset count;
  Term from;
  const Index* from_at;
  /// With these, each entry is weighted and added. Without, it overwrites.
  const double* weights;
  double* to;
  const Index* to_at;

  WEAKFORM_KERNEL void operator()(Offset k) const {
    const double value = from[from_at ? from_at[k] : k];
    double& target = to[to_at ? to_at[k] : k];
    target = weights ? target + weights[k] * value : value;
  }
};

/// Gives a number for each row of a matrix that is laid out as Matrix describes.
struct EachRow {
  static constexpr const char* entry_point = "weakform_each_row";
  /// How many of a device's threads share a row.
  static constexpr int lanes = 8;
  enum class Formula : int {
    product,        // A x
    gross_product,  // |A| |x|
    largest,        // the largest magnitude in the row
  };
  Offset count;
  Formula formula;
  int block_rows, block_columns;
  const Index* row_starts;
  const Index* columns;
  const double* values;
  const double* x;
  double* out;

  [[nodiscard]] WEAKFORM_KERNEL double join(double a, double b) const {
    return formula == Formula::largest ? larger(a, b) : a + b;
  }

  /// Over a row's entries from number `from` on, `stride` apart.
  [[nodiscard]] WEAKFORM_KERNEL double part(Offset row, int from, int stride) const {
    const auto block_row = static_cast<Index>(row) / block_rows;
    const Offset first = row_starts[block_row], blocks = row_starts[block_row + 1] - first;
    const double* const entries =
        values + (first * block_rows + (row - Offset{block_row} * block_rows) * blocks) * block_columns;
    double result = 0;
    WEAKFORM_ROLLED for (int e = from; e < blocks * block_columns; e += stride) {
      if (formula == Formula::largest) {
        result = larger(result, magnitude(entries[e]));
      } else {
        const int k = block_columns == 1 ? e : e / block_columns;
        const double term = entries[e] * x[(Offset{columns[first + k]} - k) * block_columns + e];
        result += formula == Formula::product ? term : magnitude(term);
      }
    }
    return result;
  }

  WEAKFORM_KERNEL void operator()(Offset row) const { out[row] = part(row, 0, 1); }
};

/// Makes one number of two vectors.
struct Reduce {
  enum class Formula : int {
    dot,                 // the sum of x y
    gross_dot,           // the sum of |x y|
    squared_ratios,      // the sum of (x / y)^2
    largest_ratio,       // the largest |x / y|, where 0 / 0 is 0
    largest_difference,  // the largest |x - y|
  };
  Offset count;
  Formula formula;
  Term x, y;
  /// On a device, each block leaves its result here.
  double* shares;
  /// With these, only the `count` entries that they list are read.
  const Index* at = nullptr;

  [[nodiscard]] WEAKFORM_KERNEL bool sums() const { return formula < Formula::largest_ratio; }
  [[nodiscard]] WEAKFORM_KERNEL double join(double a, double b) const {
    return sums() ? a + b : larger(a, b);
  }

  /// Over the entries from `first` up to `last`, `stride` apart.
  [[nodiscard]] WEAKFORM_KERNEL double over(Offset first, Offset last, Offset stride) const {
    double result = 0;
    WEAKFORM_ROLLED for (Offset k = first; k < last; k += stride) {
      const Offset entry = at ? at[k] : k;
      const double a = x[entry], b = y[entry];
      switch (formula) {
        case Formula::dot: result += a * b; break;
        case Formula::gross_dot: result += magnitude(a * b); break;
        case Formula::squared_ratios: result += (a / b) * (a / b); break;
        case Formula::largest_ratio: result = a == 0 ? result : larger(result, magnitude(a / b)); break;
        case Formula::largest_difference: result = larger(result, magnitude(a - b)); break;
      }
    }
    return result;
  }
};

}  // namespace weakform::kernel
