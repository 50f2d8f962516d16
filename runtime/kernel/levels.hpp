// The steps of a multigrid cycle in single precision, one entry or row at a time.
#pragma once

#include <weakform/runtime/kernel/algebra.hpp>

namespace weakform::kernel {

/// out = keep out + carry x + gain weights (b - product). What is null is zero, or for the weights one.
struct BlendEntries {
  static constexpr const char* entry_point = "weakform_blend_entries";
  Offset count;
  float keep, carry, gain;
  const float *x, *b, *weights, *product;
  float* out;

  WEAKFORM_KERNEL void finish(Offset k, float ax) const {
    const float change = gain * (weights ? weights[k] : 1) * ((b ? b[k] : 0) - ax);
    out[k] = (keep != 0 ? keep * out[k] : 0) + (x ? carry * x[k] : 0) + change;
  }
  WEAKFORM_KERNEL void operator()(Offset k) const { finish(k, product ? product[k] : 0); }
};

inline constexpr int rows_abreast = 8;

/// A product with a matrix that is laid out as Sliced describes. Neighbouring steps read neighbouring values.
struct SlicedProduct {
  static constexpr const char* entry_point = "weakform_sliced_product";
  Offset count;
  int height, width;
  const Offset* starts;
  const Index *rows, *columns;
  const float *values, *x;
  BlendEntries blend;

  WEAKFORM_KERNEL void operator()(Offset k) const {
    const Offset lane = k % rows_abreast, slice = k / rows_abreast / height, r = k / rows_abreast % height;
    const Offset row = static_cast<Offset>(rows[slice * rows_abreast + lane]) * height + r;
    if (row >= blend.count) return;
    float sum = 0;
    WEAKFORM_ROLLED for (Offset slot = starts[slice]; slot < starts[slice + 1]; ++slot) {
      const float* const entries = values + (slot * height + r) * width * rows_abreast + lane;
      const float* const from = x + static_cast<Offset>(columns[slot * rows_abreast + lane]) * width;
      WEAKFORM_ROLLED for (int c = 0; c < width; ++c) sum += entries[c * rows_abreast] * from[c];
    }
    blend.finish(row, sum);
  }
};

/// Goes from one precision to the other, times a factor.
struct ConvertEntries {
  static constexpr const char* entry_point = "weakform_convert_entries";
  Offset count;
  double factor;
  /// Either these two,
  const double* from_doubles;
  float* to_floats;
  /// or these, where the floats may be read at listed positions.
  const float* from_floats;
  double* to_doubles;
  const Index* from_at = nullptr;
  /// A lower triangular block for each node, which multiplies on the way to floats, and whose transpose does
  /// on the way back. The floats are then given these signs, on the way to them only.
  const double* blocks = nullptr;
  const signed char* signs = nullptr;
  int block_size = 1;
  Quotient also = {};

  /// With blocks, step k takes node k.
  WEAKFORM_KERNEL void narrow(Offset k, double by) const {
    const int size = block_size;
    WEAKFORM_ROLLED for (int r = 0; r < size; ++r) {
      double sum = 0;
      WEAKFORM_ROLLED for (int c = 0; c <= r; ++c) sum +=
          blocks[(k * size + r) * size + c] * from_doubles[k * size + c];
      to_floats[k * size + r] = static_cast<float>(by * signs[k * size + r] * sum);
    }
  }
  WEAKFORM_KERNEL void widen(Offset k, double by) const {
    const int size = block_size;
    WEAKFORM_ROLLED for (int c = 0; c < size; ++c) {
      double sum = 0;
      WEAKFORM_ROLLED for (int r = c; r < size; ++r) sum +=
          blocks[(k * size + r) * size + c] * from_floats[k * size + r];
      to_doubles[k * size + c] = by * sum;
    }
  }

  WEAKFORM_KERNEL void operator()(Offset k) const {
    const double by = also.times(factor);
    if (blocks) {
      to_floats ? narrow(k, by) : widen(k, by);
    } else if (to_floats) {
      to_floats[k] = static_cast<float>(by * from_doubles[k]);
    } else {
      to_doubles[k] = by * from_floats[from_at ? from_at[k] : k];
    }
  }
};

}  // namespace weakform::kernel
