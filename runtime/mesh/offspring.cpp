#include <weakform/runtime/mesh/offspring.hpp>

#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// The vertices of these facets, as each cell that the offspring has sees them.
std::vector<std::int64_t> facet_rows(const Mesh& source, std::span<const Index> facets,
                                     const NumberInOffspring& number_of) {
  const Entities& all = source.entities(source.tdim() - 1);
  std::vector<bool> tagged(all.count);
  for (const Index facet : facets) tagged[facet] = true;
  const auto& local = reference_cell(source.cell()).facets();
  const Connectivity cells = connectivity_of(source);
  const auto input = source.input_node_index();
  std::vector<std::int64_t> rows;
  for (std::size_t slot = 0; const Index facet : all.of_cell.read()) {
    const auto cell = static_cast<Index>(slot / local.size());
    if (tagged[facet] && number_of(cell) >= 0)
      for (const int k : local[slot % local.size()]) rows.push_back(input[cells[cell][k]]);
    ++slot;
  }
  return rows;
}

}  // namespace

void OwnCells::add(const Mesh& source, Index source_cell, std::int64_t number) {
  numbers.push_back(number);
  const auto stored = connectivity_of(source)[source_cell];
  for (const int place : source.input_node_order(source_cell))
    nodes.push_back(source.input_node_index()[stored[place]]);
}

Unset<double> points_of(const Mesh& source, std::span<const std::int64_t> nodes) {
  const int gdim = source.gdim();
  const auto x = source.points().read();
  std::vector<Posting<Vec3>> owned(source.node_halo()->owned());
  for_each_index(std::ssize(owned), [&, input = source.input_node_index()](Offset node) {
    owned[node] = {input[node], point_at(x, gdim, node)};
  });
  const Found<Vec3> found = look_up(source.ranks(), owned, nodes);
  Unset<double> points(nodes.size() * gdim);
  for_each_index(std::ssize(nodes),
                 [&](Offset i) { std::copy_n(found[i][0].begin(), gdim, &points[i * gdim]); });
  return points;
}

Mesh mesh_on_nodes_of(const Mesh& source, OwnCells cells, std::shared_ptr<const Seams> seams) {
  Compacted nodes = compact(cells.nodes);
  MeshPiece piece{.cell = cells.cell,
                  .nodes_per_cell = cells.nodes_per_cell,
                  .gdim = source.gdim(),
                  .num_input_nodes = source.num_input_nodes(),
                  .cell_numbers = std::move(cells.numbers),
                  .cells = std::move(nodes.places),
                  .node_numbers = std::move(nodes.distinct),
                  .seams = std::move(seams)};
  if (source.ranks().distributed()) add_ghosts(source.ranks(), piece, cells.wanted);
  piece.points = points_of(source, piece.node_numbers);
  return {source.ranks(), piece, Ordering::hilbert};
}

void inherit_tag(const Mesh& source, int dimension, const Tag& set, const NumberInOffspring& number_of,
                 Mesh& offspring) {
  if (dimension > offspring.tdim()) return;
  const TagSets& tags = source.tag_sets(dimension);
  const std::vector<Index>& members = tags.sets().at(set);
  const bool as_cells = dimension == offspring.tdim();
  std::vector<std::int64_t> listed;
  if (as_cells) {
    std::ranges::transform(members, std::back_inserter(listed), number_of);
    std::erase(listed, -1);
  } else {
    listed = facet_rows(source, members, number_of);
  }
  // A mesh that has all the cells keeps even a tag that is empty.
  if (offspring.parent() && !source.ranks().any(!listed.empty())) return;
  as_cells ? offspring.mark_cells(set, listed, true) : offspring.mark_facets(set, listed, true);
  TagSets& own = offspring.tag_sets(dimension);
  for (const auto& [name, numbers] : tags.numbers_of_names()) {
    const auto known = own.numbers_of_names().find(name);
    if (std::ranges::count(numbers, set) > 0 &&
        (known == own.numbers_of_names().end() || std::ranges::count(known->second, set) == 0))
      own.name(std::get<int>(set), std::get<std::string>(name));
  }
}

void inherit_tags(const Mesh& source, const NumberInOffspring& number_of, Mesh& offspring) {
  for (const int dimension : {source.tdim(), source.tdim() - 1})
    for (const auto& [set, members] : source.tag_sets(dimension).sets())
      inherit_tag(source, dimension, set, number_of, offspring);
}

NumberInOffspring numbers_in_submesh(const Mesh& submesh) {
  return [&cell_of = submesh.lineage().cell_of, numbers = submesh.input_cell_index()](
             Index entity) -> std::int64_t { return cell_of[entity] < 0 ? -1 : numbers[cell_of[entity]]; };
}

}  // namespace weakform
