#pragma once

#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

/// First guesses for a matrix that is solved with again and again: the best combination of earlier solutions,
/// in energy if the matrix is definite and otherwise by the residual.
class Guesses {
 public:
  /// Sets `x`, and says whether it had anything to go by.
  bool predict(const SystemMatrix& system, bool definite, In b, Out x);
  /// The solution that followed the last prediction. The work is left to the next, in case there is none.
  void remember(In x);

 private:
  /// A solution's components along the basis.
  using Coordinates = std::vector<double>;

  /// Adds to the basis a solution, which is `rest` plus the combination `known`.
  void take_in(const SystemMatrix& system, Values rest, Coordinates known);
  /// Reduces the basis to the span of the latest solutions.
  void keep_latest(std::size_t count);
  [[nodiscard]] Coordinates components_of(In product) const;

  /// The basis is orthonormal: `tests_[i]` times A times `basis_[j]` is `sign_` if i is j, and otherwise
  /// zero.
  std::vector<Values> basis_;
  /// Empty if they are the basis itself.
  std::vector<Values> tests_;
  double sign_ = 1;
  bool definite_ = false;
  std::vector<Coordinates> history_;
  Coordinates predicted_;
  /// The last guess, and later what the solution had beyond it.
  std::optional<Values> prediction_, pending_;
  const SystemMatrix* system_ = nullptr;
  int assemblies_ = 0;
};

}  // namespace weakform::solver
