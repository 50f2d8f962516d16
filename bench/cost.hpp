#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/assembly/assemble.hpp>

namespace weakform::bench {

/// What one assembly has to do.
struct Cost {
  /// Of each cell's or facet's tensor, computed once.
  double flops = 0;
  /// What the integrals touch of the mesh, the dof maps and the coefficients, read once, and the tensor's
  /// values, written once.
  double bytes = 0;
};

/// `tensor_entries` is how many values the form assembles into. With a strategy, by which the form must just
/// have been assembled, the bytes include its tables, and leave out the dof maps that those replace.
Cost cost_of(const Form& form, const AssemblyOptions& options, Offset tensor_entries);

}  // namespace weakform::bench
