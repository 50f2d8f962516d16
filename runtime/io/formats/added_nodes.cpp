#include <weakform/runtime/io/formats/added_nodes.hpp>

#include <weakform/runtime/mesh/geometry.hpp>

namespace weakform {

Index AddedNodes::add(std::span<const Term> sum) {
  const Offset node = first_ + count();
  if (node >= std::numeric_limits<Index>::max())
    throw MeshError("too many nodes for 32-bit indices: one process holds at most ", node);
  terms_.insert(terms_.end(), sum.begin(), sum.end());
  starts_.push_back(terms_.size());
  return static_cast<Index>(node);
}

void AddedNodes::append_to(MeshFile& file) const {
  if (count() == 0) return;
  for (Offset i = 0; i < count(); ++i) {
    // The weights add up to 1. Summing differences keeps a plane mesh exactly in its plane.
    const Vec3 origin = point_at(file.points, 3, sum(i)[0].node);
    Vec3 offset{};
    for (const auto [node, weight] : sum(i))
      offset = offset + weight * (point_at(file.points, 3, node) - origin);
    std::ranges::copy(origin + offset, std::back_inserter(file.points));
  }
  for (auto& [name, view] : file.views)
    if (view.per_node) extend(view);
}

void AddedNodes::extend(MeshFile::View& view) const {
  std::vector<Offset> row_of(first_, -1);
  for (Offset row = 0; row < std::ssize(view.rows); ++row)
    if (view.rows[row] >= 0) row_of[view.rows[row]] = row;
  const int size = size_of(view.shape);
  for (Offset i = 0; i < count(); ++i) {
    if (std::ranges::any_of(sum(i), [&](const Term& term) { return row_of[term.node] < 0; })) continue;
    view.rows.push_back(first_ + i);
    for (int component = 0; component < size; ++component) {
      double value = 0;
      for (const auto [node, weight] : sum(i)) value += weight * view.values[row_of[node] * size + component];
      view.values.push_back(value);
    }
  }
}

}  // namespace weakform
