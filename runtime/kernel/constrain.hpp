// Dirichlet conditions on an assembled system, one entry or row at a time, for the host and for devices.
#pragma once

#include <weakform/runtime/kernel/contract.hpp>

namespace weakform::kernel {

/// Takes the entries in fixed rows and columns out of a matrix.
struct Eliminate {
  static constexpr const char* entry_point = "weakform_eliminate";
  /// `positions` lists the entries of free rows in fixed columns, then those that become 0, then those that
  /// become 1.
  Offset coupled, zeroed, count;
  const Offset* positions;
  double* matrix;
  /// Receives the first `coupled` of them.
  double* coupling;

  WEAKFORM_KERNEL void operator()(Offset k) const {
    double& entry = matrix[positions[k]];
    if (k < coupled) coupling[k] = entry;
    entry = k < zeroed ? 0 : 1;
  }
};

/// Moves known values to the right-hand side.
struct Lift {
  static constexpr const char* entry_point = "weakform_lift";
  /// `rows` lists the free rows that have coupling entries, then the fixed rows.
  Offset coupled, count;
  const Index* rows;
  const Offset* starts;
  const double* coupling;
  /// For each coupling entry, which of `known` its column is.
  const Index* which;
  const double* known;
  double* vector;

  WEAKFORM_KERNEL void operator()(Offset k) const {
    if (k >= coupled) {
      vector[rows[k]] = known[k - coupled];
      return;
    }
    double sum = 0;
    for (Offset e = starts[k]; e < starts[k + 1]; ++e) sum += coupling[e] * known[which[e]];
    vector[rows[k]] -= sum;
  }
};

/// Adds up the shares of a functional.
struct Total {
  Offset count;
  const double* shares;
  double* sum;
};

}  // namespace weakform::kernel
