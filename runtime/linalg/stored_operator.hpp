#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

/// The product of a Krylov loop, in double precision, with the same bits at any number of threads. After many
/// products it copies the matrix into a faster layout, so make another when the values change.
class StoredOperator : public LinearOperator {
 public:
  StoredOperator(const SquareMatrix& A, const Place& place);
  ~StoredOperator() override;

  void multiply(In x, Out y) const override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weakform::solver
