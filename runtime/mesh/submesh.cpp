// A submesh's cells stay with the ranks that own them in the parent, and each rank holds all that it holds
// there. They are numbered in the parent's input order, and nodes keep their input numbers.
#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/offspring.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// Collective. The place of each key among those that any rank has. All are below `end`.
Unset<std::int64_t> places_among_all(const Ranks& ranks, std::span<const std::int64_t> keys,
                                     std::int64_t end) {
  const std::int64_t run = end / ranks.size() + 1;
  const Routes routes(ranks, std::ssize(keys), [&](Offset i) { return static_cast<int>(keys[i] / run); });
  const Compacted here = compact(routes.send([&](Offset i) { return keys[i]; }));
  const std::vector<std::int64_t> counts = ranks.gather<std::int64_t>(std::ssize(here.distinct));
  const std::int64_t first = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  Unset<std::int64_t> places(here.places.size());
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = first + here.places[i];
  return routes.answer(std::move(places));
}

struct Selection {
  OwnCells own;
  /// The submesh's number for each of the parent's cells or facets, or -1.
  Unset<std::int64_t> numbers;
};

Selection select_cells(const Mesh& parent, std::span<const Index> cells) {
  std::vector<std::int64_t> keys;
  for (const Index cell : cells) keys.push_back(parent.input_cell_index()[cell]);
  const Unset<std::int64_t> numbers = places_among_all(parent.ranks(), keys, parent.num_input_cells());
  Selection selection{{parent.cell(), parent.nodes_per_cell()}, filled<std::int64_t>(parent.num_cells(), -1)};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    selection.numbers[cells[i]] = numbers[i];
    if (cells[i] < parent.layers().owned) selection.own.add(parent, cells[i], numbers[i]);
  }
  return selection;
}

/// A facet's vertices in its cell, in an order that makes its CellNormal point out of that.
std::vector<int> facing_outwards(const Mesh& parent, const CellFacet& side) {
  const auto nodes = connectivity_of(parent).vertices(side.cell);
  const auto x = [&, points = parent.points().read()](int k) {
    return point_at(points, parent.gdim(), nodes[k]);
  };
  std::vector<int> vertices = reference_cell(parent.cell()).facets()[side.local];
  Vec3 outward{};
  for (int k = 0; k < std::ssize(nodes); ++k) outward = outward + (x(vertices[0]) - x(k));
  const Vec3 along = x(vertices[1]) - x(vertices[0]);
  const Vec3 normal =
      vertices.size() == 2 ? Vec3{{-along[1], along[0], 0}} : cross(along, x(vertices[2]) - x(vertices[0]));
  if (dot(normal, outward) < 0) std::swap(vertices[1], vertices[vertices.size() == 2 ? 0 : 2]);
  return vertices;
}

void add_facet(const Mesh& parent, const CellFacet& side, const Basis& of_facet, OwnCells& own) {
  const std::vector<int> vertices = facing_outwards(parent, side);
  const auto nodes = connectivity_of(parent)[side.cell];
  for (const ReferencePoint& node : of_facet.points) {
    const int place = place_among(parent.geometry().fields()[0].basis->points,
                                  point_between(parent.cell(), vertices, node));
    own.nodes.push_back(parent.input_node_index()[nodes[place]]);
  }
}

/// A facet belongs to the lower of its cells' ranks.
Selection select_facets(const Mesh& parent, std::vector<Index> facets) {
  const auto sides = parent.facets();
  const Index owned = parent.layers().owned;
  const auto rank_of = [&](const CellFacet& side) {
    return side.cell < 0       ? parent.ranks().size()
           : side.cell < owned ? parent.ranks().rank()
                               : parent.cell_halo().ghosts()[side.cell - owned].rank;
  };
  const auto is_own = [&](const CellFacet& side) { return rank_of(side) == parent.ranks().rank(); };
  // Only beside its own cells does a rank surely see both sides.
  std::erase_if(facets, [&](Index f) { return !is_own(sides[f].first) && !is_own(sides[f].second); });
  const Offset per_cell = std::ssize(reference_cell(parent.cell()).facets());
  std::vector<std::int64_t> keys;
  for (const Index f : facets)
    keys.push_back(parent.input_cell_index()[sides[f].first.cell] * per_cell + sides[f].first.local);
  const Unset<std::int64_t> numbers =
      places_among_all(parent.ranks(), keys, parent.num_input_cells() * per_cell);

  const Element geometry = Element::geometry(facet_of(parent.cell()), parent.degree(), parent.gdim());
  const Basis& basis = *geometry.fields()[0].basis;
  Selection selection{{geometry.cell(), basis.size}, filled<std::int64_t>(std::ssize(sides), -1)};
  for (std::size_t i = 0; i < facets.size(); ++i) {
    const auto& [first, second] = sides[facets[i]];
    selection.numbers[facets[i]] = numbers[i];
    if (std::min(rank_of(first), rank_of(second)) != parent.ranks().rank()) continue;
    selection.own.numbers.push_back(numbers[i]);
    add_facet(parent, first, basis, selection.own);
  }
  if (!parent.ranks().distributed()) return selection;
  const auto of_cell = parent.entities(parent.tdim() - 1).of_cell.read();
  std::vector<double> by_cell(of_cell.size());
  std::ranges::transform(of_cell, by_cell.begin(),
                         [&](Index f) { return static_cast<double>(selection.numbers[f]); });
  parent.cell_halo().update(by_cell, static_cast<int>(per_cell));
  for (std::size_t slot = 0; slot < of_cell.size(); ++slot)
    selection.numbers[of_cell[slot]] = std::llround(by_cell[slot]);
  return selection;
}

Unset<Index> cells_with_numbers(const Mesh& mesh, std::span<const std::int64_t> numbers) {
  std::vector<std::int64_t> both(mesh.input_cell_index().begin(), mesh.input_cell_index().end());
  std::ranges::copy_if(numbers, std::back_inserter(both), [](std::int64_t number) { return number >= 0; });
  const Unset<Index> places = compact(both).places;
  Unset<Index> cell_at(mesh.num_cells()), cells(numbers.size());
  for (Index cell = 0; cell < mesh.num_cells(); ++cell) cell_at[places[cell]] = cell;
  for (std::size_t i = 0, next = mesh.num_cells(); i < numbers.size(); ++i)
    cells[i] = numbers[i] < 0 ? -1 : cell_at[places[next++]];
  return cells;
}

}  // namespace

Mesh take_submesh(const Mesh& parent, Entity taken, const std::vector<Tag>& tags) {
  const Activity timed("build mesh");
  const bool of_cells = taken == Entity::cell;
  if (!of_cells && (parent.tdim() == 1 || parent.tdim() < parent.root().tdim()))
    throw MeshError(
        "a submesh of facets needs a mesh of two or three dimensions that is not itself made of facets. For "
        "terms at points, use dP or ds.");
  Selection selection = of_cells ? select_cells(parent, parent.tagged_cells(tags))
                                 : select_facets(parent, parent.tagged_facets(tags));
  const std::int64_t count =
      std::llround(parent.ranks().sum(static_cast<double>(selection.own.numbers.size())));
  if (count == 0)
    throw MeshError("the submesh would be empty, because its tags mark no ", of_cells ? "cell." : "facet.");

  // Tags only grow, so one with as many cells has the same.
  parent.ranks().release_unused();
  std::vector<Mesh::Weak>& known = parent.lineage().submeshes;
  std::erase_if(known, [](const Mesh::Weak& submesh) { return !submesh.lock(); });
  for (const Mesh::Weak& weak : known)
    if (const auto other = weak.lock(); other && other->lineage().taken == taken &&
                                        other->lineage().tags == tags && other->num_input_cells() == count)
      return *other;

  std::ranges::copy_if(selection.numbers, std::back_inserter(selection.own.wanted),
                       [](std::int64_t number) { return number >= 0; });
  Mesh submesh = mesh_on_nodes_of(parent, std::move(selection.own), parent.lineage().seams);
  Lineage& lineage = submesh.lineage();
  lineage.parent = parent;
  lineage.taken = taken;
  lineage.tags = tags;
  lineage.cell_of = cells_with_numbers(submesh, selection.numbers);
  inherit_tags(parent, numbers_in_submesh(submesh), submesh);
  known.emplace_back(submesh);
  return submesh;
}

}  // namespace weakform
