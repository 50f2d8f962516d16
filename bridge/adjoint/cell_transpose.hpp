// The transpose of any interpolation, on the host. On the reference cell, each dof is a function of linear
// combinations of the cell's values and nodes. That function is differentiated, and the result interpreted.
#pragma once

#include <weakform/bridge/adjoint/sensitivity.hpp>

namespace weakform {

class CellTranspose {
 public:
  /// For the derivatives by one input of an expression that is interpolated into a space or a part.
  CellTranspose(const Expr& e, const FunctionSpace& space, const Tracked& input);

  /// Collective. `by_targets` has the derivatives by the plan's targets. Those beyond it are ghosts.
  Sensitivity operator()(const InterpolationPlan& plan, std::span<const double> by_targets) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace weakform
