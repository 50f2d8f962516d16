#pragma once

#include <weakform/runtime/linalg/operators.hpp>

namespace weakform::solver {

/// All that a small preconditioner of one process does, as a dense matrix, which a device can apply.
class DenseInverse : public Preconditioner {
 public:
  DenseInverse(Preconditioner& on_host, Index size);

  [[nodiscard]] std::string name() const override { return name_; }
  void apply(In b, Out x) override { multiply(matrix_, b, x); }

 private:
  std::string name_;
  /// It is one block.
  Rows matrix_;
};

}  // namespace weakform::solver
