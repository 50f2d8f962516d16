#include <weakform/runtime/mesh/geometry.hpp>

namespace weakform {

Vec3 centre_of(Cell cell, std::optional<int> facet) {
  const ReferenceCell& reference = reference_cell(cell);
  const std::vector<int>& vertices = facet ? reference.facets()[*facet] : reference.entities.back()[0];
  Vec3 sum{};
  for (const int vertex : vertices) sum = sum + Vec3{reference.vertices[vertex]};
  return (1.0 / static_cast<double>(vertices.size())) * sum;
}

Gradients::Gradients(const Basis& basis, std::span<const ReferencePoint> points)
    : functions_(basis.size), values_(points.size() * functions_) {
  for (int axis = 0; axis < dimension_of(basis.cell); ++axis) {
    Derivative along{};
    along[axis] = 1;
    const Tabulation table = basis.tabulate(points, along);
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i][axis] = table.values[i];
  }
}

void CellShape::load(std::span<const double> points, int gdim, std::span<const Index> nodes) {
  nodes_.resize(nodes.size());
  origin_ = point_at(points, gdim, nodes[0]);
  size_ = std::numeric_limits<double>::min();
  for (std::size_t k = 1; k < nodes.size(); ++k) {
    nodes_[k] = point_at(points, gdim, nodes[k]) - origin_;
    size_ = std::max(size_, largest_entry(nodes_[k]));
  }
  const double scale = 1 / size_;
  for (Vec3& node : nodes_) node = scale * node;
}

Jacobian CellShape::jacobian(const Gradients& gradients, std::size_t point) const {
  Jacobian J{};
  for (std::size_t k = 1; k < nodes_.size(); ++k)
    for (int axis = 0; axis < 3; ++axis) J[axis] = J[axis] + gradients(point, k)[axis] * nodes_[k];
  return J;
}

}  // namespace weakform
