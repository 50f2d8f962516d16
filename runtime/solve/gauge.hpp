#pragma once

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// The relative error that is asked for by default, and the worst that is then let pass.
inline constexpr double default_accuracy = 1e-10, worst_accuracy = 1e-4;

/// A number for each component of each field.
using Sizes = std::vector<double>;

/// Measures errors and residuals component by component, each against its own size, so that the units of none
/// hide another. It all runs where the matrix is, and is collective.
class Gauge {
 public:
  explicit Gauge(const FunctionSpace& space);

  /// The matrix by which residuals are judged from now on.
  void follow(const SystemMatrix& system);
  /// Starts a solve. Its vectors may leave out the values of the fixed dofs, which count towards the sizes.
  /// An empty list stands for zeros.
  void start(In guess, In fixed_values);

  [[nodiscard]] int count() const { return static_cast<int>(field_of_.size()); }
  /// The largest magnitude in each component.
  [[nodiscard]] Sizes sizes(In x, Term scale = 1.0) const;
  /// The same for a residual, with each equation over the size of its row.
  [[nodiscard]] Sizes scaled(In r) const { return sizes(r, system_->row_sizes()); }
  /// The vector that has each component's number at all its dofs.
  [[nodiscard]] Values spread(const Sizes& numbers) const;

  /// The sizes against which the errors of a solution are measured.
  [[nodiscard]] Sizes reference(In x) const;
  /// The largest ratio of a change to its reference.
  [[nodiscard]] double error(const Sizes& change, const Sizes& reference) const;
  /// For a correction to a solution of this reference size. Its error may be `tolerance` times that size, or
  /// `fraction` of its own.
  [[nodiscard]] Goal::Excess excess(Sizes reference, double tolerance, double fraction) const;

  /// The `scaled` sizes of a residual or a load, over those of the terms of their equations.
  [[nodiscard]] Sizes beside_terms(Sizes scaled, const Sizes& reference) const;
  /// Which equations have a larger residual than this relative error in the solution could cause.
  [[nodiscard]] std::vector<bool> unexplained(In r, const Sizes& reference, double error) const;
  [[nodiscard]] bool explains(In r, const Sizes& reference, double error) const;
  /// Whether components that keep changing do so because the equations leave them free: the residual is
  /// negligible beside `load`, and no contrast is so high that rounding could fake that.
  [[nodiscard]] bool is_undetermined(const Sizes& change, const Sizes& reference, In r,
                                     const Sizes& load) const;

  /// About |A| |x|, in each row.
  [[nodiscard]] Values terms(In x) const;
  /// How far a residual must fall before it shows every error. Where a coefficient jumps by some factor, a
  /// region can float, and its error leaves a residual that is smaller by that factor.
  [[nodiscard]] double depth() const;

 private:
  /// Computed when first asked for, and again once the matrix has changed.
  template <class T>
  struct Kept {
    int assemblies = -1;
    T value = {};
  };

  /// At [g][f], the scaled residual in equation g of an irregular error of size 1 in component f.
  [[nodiscard]] const std::vector<Sizes>& influence() const;
  /// The ratio of each component's largest row to its smallest.
  [[nodiscard]] const Sizes& contrast() const;
  /// The size at which component f would weigh as much as the others that drive it.
  [[nodiscard]] double driven_size(int f, const Sizes& sizes) const;
  /// Raises the sizes of components that are small beside what drives them, since rounding limits those.
  [[nodiscard]] Sizes with_floors(const Sizes& sizes) const;

  std::vector<int> field_of_;
  /// Empty if there is only one component.
  std::vector<Positions> dofs_;
  const SystemMatrix* system_ = nullptr;
  Sizes guess_, fixed_;
  mutable Kept<std::vector<Sizes>> influence_;
  mutable Kept<Sizes> contrast_;
};

/// Refuses an `rtol` that is no accuracy.
void check_rtol(std::optional<double> rtol);
/// The error for an `rtol` that rounding puts out of reach.
ConvergenceError out_of_reach(double rtol, double error);

}  // namespace weakform::solver
