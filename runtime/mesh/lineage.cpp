#include <weakform/runtime/mesh/lineage.hpp>

#include <algorithm>

namespace weakform {

CellsIn::CellsIn(const Mesh& part, const Mesh& whole) {
  for (const Mesh* mesh = &part; *mesh != whole; mesh = mesh->parent()) {
    const Mesh& parent = mesh->lineage().parent.value();
    Step& step = *steps_.insert(steps_.begin(), {mesh->lineage().cell_of});
    if (mesh->lineage().taken == Entity::cell) continue;
    step.facet_of = parent.entities(parent.tdim() - 1).of_cell.read();
    step.facets_per_cell = std::ssize(reference_cell(parent.cell()).facets());
  }
}

std::array<int, 4> match_vertices(const Mesh& mesh, std::span<const Index> vertices, const Mesh& other_mesh,
                                  std::span<const Index> others) {
  const auto from_lowest = [](const Mesh& of, std::span<const Index> nodes) {
    const auto numbers = of.vertex_numbers();
    const std::int64_t lowest =
        numbers[std::ranges::min(nodes, {}, [&](Index node) { return numbers[node]; })];
    std::array<std::int64_t, 4> relative{-1, -1, -1, -1};
    std::ranges::transform(nodes, relative.begin(), [&](Index node) { return numbers[node] - lowest; });
    return relative;
  };
  const auto ours = from_lowest(mesh, vertices), theirs = from_lowest(other_mesh, others);
  std::array<int, 4> places{};
  for (std::size_t k = 0; k < others.size(); ++k) {
    const auto found = std::ranges::find(ours, theirs.at(k));
    places.at(k) = found == ours.end() ? -1 : static_cast<int>(found - ours.begin());
  }
  return places;
}

}  // namespace weakform
