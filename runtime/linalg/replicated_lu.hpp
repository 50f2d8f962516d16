#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

/// Every rank factorises the whole of a small definite matrix, on the host, within its envelope and without
/// pivoting. It need not be symmetric.
class ReplicatedLU : public Preconditioner {
 public:
  /// An unknown whose pivot cancels to this fraction of its diagonal entry is free, and is set to zero.
  ReplicatedLU(const SquareMatrix& A, double cancellation);

  [[nodiscard]] std::string name() const override { return "lu"; }
  void apply(In b, Out x) override;

 private:
  void gather(const SquareMatrix& A);
  void factorise(double cancellation);

  Ranks ranks_;
  Offset first_owned_;
  /// Row i of L and column i of U reach from first_[i] up to the diagonal, which is left out. Their entry j
  /// is at origins_[i] + j.
  std::vector<Offset> first_, origins_;
  std::vector<double> lower_, upper_, inverse_pivots_;
};

}  // namespace weakform::solver
