#pragma once

#include <map>

#include <weakform/bridge/adjoint/sensitivity.hpp>
#include <weakform/runtime/space/dirichlet.hpp>

namespace weakform {

/// Takes the derivatives of some number by the dofs that an interpolation sets, and gives those by the inputs
/// of its expression, which are read as they are now.
class InterpolationAdjoint {
 public:
  /// Into a function or a part of one, on the cells with some tags or on all. A plain number stands for every
  /// component.
  InterpolationAdjoint(const Expr& e, const FunctionSpace& space, Backend backend,
                       std::optional<std::vector<Tag>> cells = {});
  /// Into the dofs that the condition fixes.
  InterpolationAdjoint(const Expr& e, const DirichletBC& condition);

  /// `by_result` is for the whole function.
  Sensitivity by(const Tracked& input, const Sensitivity& by_result);
  /// Zeroes the entries that the interpolation sets, which leaves the derivatives by what was there before.
  void clear(Sensitivity& by_result) const;

 private:
  using Transpose = std::function<Sensitivity(const Sensitivity&)>;
  [[nodiscard]] Transpose derive(const Tracked& input) const;

  Expr e_;
  FunctionSpace space_;
  Backend backend_ = Backend::openmp;
  std::optional<DirichletBC> condition_;
  /// Null for a condition, which has its own.
  std::shared_ptr<const InterpolationPlan> plan_;
  std::map<const void*, Transpose> transposes_;
};

}  // namespace weakform
