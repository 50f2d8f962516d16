#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

/// A polynomial in a definite matrix over its diagonal blocks, for one in which mass dominates. It works on a
/// copy in single precision. Making it is collective, and costs about twenty products.
class ChebyshevJacobi : public Preconditioner {
 public:
  /// A degree of zero is chosen from the condition number.
  ChebyshevJacobi(const SquareMatrix& A, const Place& place, int degree = 0);
  ~ChebyshevJacobi() override;

  [[nodiscard]] std::string name() const override { return "chebyshev"; }
  void apply(In b, Out x) override;

  /// Of the scaled matrix, estimated from below. It saturates at about 150. CG takes about 12 times its root
  /// in products for ten digits, so above about 40 multigrid is faster.
  [[nodiscard]] double condition_number() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weakform::solver
