// What slip conditions ask of each node, on the mesh as it now is.
#pragma once

#include <weakform/runtime/space/dirichlet.hpp>

namespace weakform {

/// The owned nodes at which a vector may not move freely in some directions. Each is described by the matrix
/// N that gives a vector's part along those, so that P = I - N gives the part that slips.
struct SlipNodes {
  /// How many components a node has. It is zero, on all ranks alike, if there is no slip condition.
  int width = 0;
  /// The dofs of each node, and for each of them a row of its N.
  std::vector<Index> dofs = {};
  std::vector<double> normal_parts = {};

  [[nodiscard]] bool any() const { return width > 0; }
  /// The dofs of the node of `dofs[k]`.
  [[nodiscard]] std::span<const Index> siblings(std::size_t k) const {
    return std::span(dofs).subspan(k - k % width, width);
  }
  [[nodiscard]] std::span<const double> row(std::size_t k) const {
    return std::span(normal_parts).subspan(k * width, width);
  }
  /// The same in another space, whose dof i is `origins[i]` of this one. Nodes that it lacks are left out.
  [[nodiscard]] SlipNodes restricted(std::span<const Index> origins) const;

  bool operator==(const SlipNodes&) const = default;
};

/// For those of `bcs` that slip. A component that another condition fixes is left to that.
SlipNodes slip_nodes(std::span<const DirichletBC> bcs);

/// For each of the dofs of `slip_nodes`, its share of N u. `fixed` and `values` are what the other conditions
/// fix. Collective.
std::vector<double> slip_values(std::span<const DirichletBC> bcs, std::span<const Index> fixed,
                                std::span<const double> values);

}  // namespace weakform
