// Slip conditions turn a matrix into P A P + d N, where d is the mean of each node's diagonal entries. That
// keeps the pattern, the symmetry and the scale, and the unknowns stay the components along the axes.
#pragma once

#include <weakform/runtime/device/executor.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/linalg/vector.hpp>
#include <weakform/runtime/space/slip.hpp>

namespace weakform {

/// For one pattern and one set of normals. Each step is a sparse product with the matrix's values, so it runs
/// where they are. All but `size` are collective.
class SlipElimination {
 public:
  static std::shared_ptr<SlipElimination> plan(const Matrix& A, const SlipNodes& rows,
                                               const SlipNodes& columns, const Executor& executor);
  virtual ~SlipElimination() = default;

  [[nodiscard]] virtual bool suits(const SlipNodes& rows, const SlipNodes& columns,
                                   const Executor& executor) const = 0;
  /// To a matrix that has just been assembled.
  virtual void apply(Matrix& A) = 0;
  /// How many values `lift` takes.
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Makes `b` the load for which the solution has these normal parts.
  virtual void lift(std::span<const double> normal_parts, Vector& b) const = 0;
};

}  // namespace weakform
