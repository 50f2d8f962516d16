#pragma once

#include <weakform/bridge/bridge.hpp>

namespace weakform::bench {

/// The least that one assembly has to do.
struct Cost {
  /// Of each cell's or facet's tensor, computed once.
  double flops = 0;
  /// What the integrals touch of the mesh, the dof maps and the coefficients, read once, and the tensor's
  /// values, written once.
  double bytes = 0;
};

/// `tensor_entries` is how many values the form assembles into.
Cost cost_of(const Form& form, Backend backend, Offset tensor_entries);

}  // namespace weakform::bench
