#pragma once

#include <weakform/runtime/solve/method_chain.hpp>

namespace weakform::solver {

inline constexpr const char* bounds_stage = "bounds";

/// Newton's method within bounds. Each step solves the linearised inequality, by pinning the dofs that press
/// on a bound and correcting that choice until it holds. The choice is made on the host.
class ActiveSet {
 public:
  ActiveSet(MethodChain& methods, std::vector<Bounds> bounds, std::optional<double> rtol);

  /// Interpolates the bounds as they now are.
  void read_bounds();
  void clamp(Out x) const;
  /// Pins the dofs at which `x` is on a bound.
  void pin_touching(In x);

  /// The step from `x`, whose residual is `f`, that solves the inequality with the present matrix.
  Values step_from(In x, In f);
  /// Starts from `x`, which is within the bounds. The residual must be zero only where conditions fix it.
  NewtonOutcome run(NonlinearSystem& system, Out x, const NewtonPlan& plan);
  /// The norm of the part of a residual that no bound takes up.
  [[nodiscard]] double free_residual(In x, In f) const { return norm(unsupported(x, f, false)); }
  /// For a report.
  [[nodiscard]] std::string name() const {
    return iterations_ > 0 ? "active sets, " + methods_.current().name() : "none needed";
  }
  /// The linear solves since `read_bounds`, and the iterations that they took.
  [[nodiscard]] int solves() const { return solves_; }
  [[nodiscard]] int iterations() const { return iterations_; }

 private:
  enum class Contact : std::uint8_t { none, lower, upper };
  /// The linearised problem, in terms of the step.
  struct Linearised;

  [[nodiscard]] double tolerance() const { return rtol_.value_or(default_accuracy); }
  [[nodiscard]] double bound_of(Index dof, Contact side) const {
    return side == Contact::lower ? lower_[dof] : upper_[dof];
  }
  void leave_out_conditioned();
  /// Takes the scale and the sign of each equation from the present matrix.
  void measure_rows();
  /// The residual less what the bounds take up. If `smooth`, it fades as a dof nears the bound that it
  /// presses towards.
  [[nodiscard]] Values unsupported(In x, In f, bool smooth) const;
  [[nodiscard]] std::vector<Index> touching() const;
  /// Solves once with the present contacts, as springs of this stiffness or with none as pins.
  void solve_with_contacts(Linearised& problem, std::optional<double> stiffness, double accuracy);
  /// Gives the number of changes on all ranks.
  Offset correct_contacts(const Linearised& problem, bool by_springs, bool only_one);
  void approach_by_springs(Linearised& problem);
  Values solve_linear(In x, In load, double accuracy);
  /// point = x + step, with its contacts exactly on their bounds.
  void take_whole(In x, In step, Out point) const;
  /// Takes as much of the step as reduces the residual, if any does.
  bool search_along(NonlinearSystem& system, Out x, In f, In step);

  MethodChain& methods_;
  std::vector<Bounds> bounds_;
  std::optional<double> rtol_;
  std::vector<double> lower_, upper_;
  /// The dofs that have a bound and no condition.
  std::vector<Index> bounded_;
  std::vector<Contact> contacts_;
  /// The size of each row, which is negative in a field whose equation is written with the other sign.
  std::vector<double> scales_, signs_;
  int measured_at_ = -1, solves_ = 0, iterations_ = 0;
  /// Whether the last step needed no change of contacts, and whether it ended with none to make.
  bool steady_ = false, settled_ = false;
};

}  // namespace weakform::solver
