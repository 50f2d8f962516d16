#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {

/// ILU(0) in single precision, for a matrix in which transport dominates. Each rank cuts its unknowns into
/// a few long runs, and its threads factorise the entries within each.
/// It is applied on the host, so vectors on a device go there and back.
class IncompleteLU : public Preconditioner {
 public:
  explicit IncompleteLU(const SquareMatrix& A);
  ~IncompleteLU() override;

  [[nodiscard]] std::string name() const override { return "ilu"; }
  void apply(In b, Out x) override;

 private:
  class Part;
  std::vector<std::unique_ptr<Part>> parts_;
  /// The first unknown of each.
  std::vector<Index> firsts_;
};

}  // namespace weakform::solver
