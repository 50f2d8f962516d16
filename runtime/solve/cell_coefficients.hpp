#pragma once

#include <weakform/runtime/solve/system_matrix.hpp>

namespace weakform::solver {

/// The means of a field's coefficients on each owned cell, from which model forms take their weights.
class CellCoefficients {
 public:
  /// Collective.
  CellCoefficients(const SystemMatrix& system, int field, std::optional<int> constraint = {});

  /// All but the volume are means.
  [[nodiscard]] std::span<const CellIntegrals> cells() const { return cells_; }
  /// The longest side of the box around the mesh.
  [[nodiscard]] double extent() const { return extent_; }
  /// The side of a cube of the cell's volume.
  [[nodiscard]] double width(Index cell) const { return std::pow(cells_[cell].volume, 1.0 / mesh_.tdim()); }

  /// The weights for DerivedForms::model: `count` numbers from `of_cell` on each.
  [[nodiscard]] Function weights(int count, const std::function<std::array<double, 2>(Index)>& of_cell) const;

 private:
  Mesh mesh_;
  std::vector<CellIntegrals> cells_;
  double extent_ = 0;
};

}  // namespace weakform::solver
