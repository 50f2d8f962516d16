// Kernels that are lowered once, for all integrals or expressions that differ only in their data.
#pragma once

#include <weakform/bridge/anonymous.hpp>
#include <weakform/bridge/bridge.hpp>
#include <weakform/compiler/schedule/integrand.hpp>

namespace weakform {

/// All that a kernel depends on but its numbers.
struct Structure {
  /// From an Anonymiser.
  std::vector<Scalar> nodes;
  /// Whatever else lowering reads.
  std::string details;
  /// Whether the kernel is to give only the diagonal of its matrix.
  bool only_diagonal = false;

  friend bool operator==(const Structure&, const Structure&) = default;
};

/// Is given a structure's nodes, with numbers or constants where their numbers were.
using Lowering = std::function<ReferenceIntegrand(std::span<const Scalar> nodes)>;

struct SharedKernel {
  BoundKernel bound;
  /// Whether the integrand is, with the numbers that it has now.
  bool symmetric;
  std::optional<FieldPairs> fields;
  /// Of each coefficient.
  std::vector<FieldUses> uses;
};

/// A kernel for the structure, bound to the data and the numbers that `anonymiser` took out of it. The first
/// has its numbers folded in. Those that are later seen to change become constants.
SharedKernel shared_kernel(Structure structure, const Anonymiser& anonymiser, const Mesh& mesh,
                           const Lowering& lower);

}  // namespace weakform
