#pragma once

#include <weakform/runtime/linalg/slip_projection.hpp>

namespace weakform::solver {

/// What holds a system's dofs besides its form. A preconditioner's matrices are held in the same way.
struct Supports {
  /// Ascending.
  Positions fixed;
  SlipNodes slip;
  /// What is added to each diagonal entry. All ranks have them, or none.
  std::shared_ptr<const Values> springs = {};

  Supports(Positions fixed = Positions(), SlipNodes slip = {})
      : fixed(std::move(fixed)), slip(std::move(slip)) {}
  Supports(const FunctionSpace& space, std::span<const DirichletBC> bcs)
      : Supports(Positions(fixed_dofs(space, bcs)), slip_nodes(bcs)) {}

  /// The same in the space whose dofs are those `at`.
  [[nodiscard]] Supports restricted(const Positions& at) const;
};

}  // namespace weakform::solver
