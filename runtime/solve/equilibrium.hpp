#pragma once

#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

/// What a null space asks of a load, and which of the solutions is meant. Both are in terms of functions and
/// their L2 inner product, so neither depends on the mesh or on the basis.
class Equilibrium {
 public:
  /// If `forced`, any imbalance is removed.
  explicit Equilibrium(bool forced) : forced_(forced) {}

  /// Refuses a load whose unbalanced part is more than discretisation explains. That is interpolation, if
  /// data were `interpolated`, and quadrature, whose error in each entry is asked for only if it matters.
  void require(const SystemMatrix& system, In load, bool interpolated,
               const std::function<Values()>& quadrature_error = {}) const;
  /// Removes the source that no solution can balance.
  void balance(const SystemMatrix& system, Out load);
  /// The same whether or not the transposed matrix has this null space.
  void remove_imbalance(const SystemMatrix& system, Out load);
  /// Makes a solution, with its fixed values, orthogonal to the null space.
  void normalise(const SystemMatrix& system, Out solution);

 private:
  void follow_mesh(const SystemMatrix& system);

  bool forced_;
  /// An orthonormal basis, and its products with the mass matrix.
  std::vector<Values> directions_, weights_;
  std::optional<std::uint64_t> points_version_;
};

}  // namespace weakform::solver
