#pragma once

#include <weakform/runtime/modes/pencil.hpp>
#include <weakform/runtime/solve/equilibrium.hpp>
#include <weakform/runtime/solve/method_chain.hpp>

namespace weakform::modes {

/// Whether multigrid is likely to be much faster than a factorisation, for the many solves of a search.
bool prefers_iteration(const Pencil& pencil, Complex target, const SolverOptions& options);

/// What to try first. The other follows if there is no room, or no convergence.
enum class Solving : std::uint8_t { factorise, iterate, only_iterate };

/// The inverse of A - shift M, times M. Its eigenvalues are 1 / (λ - shift), and zero for the dofs that have
/// no mass or that conditions fix. Where no method can solve, making or using it is a LinearFailure.
class ShiftedInverse {
 public:
  ShiftedInverse(const Pencil& pencil, Complex shift, SolverOptions options, Solving solving);

  [[nodiscard]] const Pencil& pencil() const { return pencil_; }
  [[nodiscard]] Complex shift() const { return shift_; }
  [[nodiscard]] bool is_direct() const { return methods_->is_direct(); }
  /// By how much an iterative method reduces its residual, unless the options say.
  void set_accuracy(double reduction) { reduction_ = reduction; }

  void multiply(std::span<const double> x, std::span<double> y);

  [[nodiscard]] int solves() const { return solves_; }
  [[nodiscard]] std::string method() { return methods_->current().name(); }
  [[nodiscard]] Stages stages() const { return methods_->stages(); }

 private:
  /// Takes up the next of `attempts_` that passes `try_out`.
  void start_next();
  void try_out();
  void solve(solver::In b, solver::Out x);
  void solve_once(solver::In b, solver::Out x);
  [[nodiscard]] solver::Values at_place(std::span<const double> x) const;

  const Pencil& pencil_;
  Complex shift_;
  SolverOptions options_;
  Solving solving_;
  /// Options that name a factorisation, or none for the methods that follow from the form. The last is next.
  std::vector<PetscOptions> attempts_;
  std::optional<solver::MethodChain> methods_;
  solver::Equilibrium levels_{false};
  double reduction_ = 1e-9;
  bool refines_ = false;
  int solves_ = 0;
  /// Of the last solve.
  int iterations_ = 0;
};

/// The constants in those fields that neither matrix nor any condition holds, as in the pressure of an
/// enclosed flow. They leave every shifted matrix singular.
std::vector<Function> free_levels(const Pencil& pencil);

}  // namespace weakform::modes
