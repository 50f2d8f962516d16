#include <weakform/runtime/refine/refine.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/with_seams.hpp>
#include <weakform/runtime/partition/scattered.hpp>
#include <weakform/runtime/refine/fine_seams.hpp>
#include <weakform/runtime/refine/hand_down.hpp>
#include <weakform/runtime/refine/input_order.hpp>
#include <weakform/runtime/refine/marking.hpp>

namespace weakform {
namespace {

/// The input number of each child of this rank's own cells. They follow the input order of their parents.
Unset<std::int64_t> number_children(const Mesh& mesh, const Subdivision& parts) {
  Unset<Index> counts(mesh.layers().owned);
  for_each_index(std::ssize(counts),
                 [&](Index cell) { counts[cell] = static_cast<Index>(parts[cell].size()); });
  const Allotment runs = allot_in_input_order(mesh.ranks(), mesh.input_cell_index().first(counts.size()),
                                              mesh.num_input_cells(), counts);
  Unset<std::int64_t> numbers(parts.starts[counts.size()]);
  for_each_index(std::ssize(counts), [&](Index cell) {
    std::iota(&numbers[parts.starts[cell]], &numbers[parts.starts[cell]] + counts[cell], runs.first[cell]);
  });
  return numbers;
}

/// Children stay with their parents' owner, unless that leaves a rank with over 3% more than its share.
std::vector<int> owners_of(const Ranks& ranks, const MeshArrays& children) {
  const auto count = static_cast<double>(children.num_cells());
  const double most = ranks.max(count), share = ranks.sum(count) / ranks.size();
  if (most > std::ceil(1.03 * share)) return partition_scattered(ranks, children);
  return std::vector(children.num_cells(), ranks.rank());
}

Mesh mesh_of_children(const Mesh& mesh, const Subdivision& parts, const FineNodes& nodes,
                      std::span<const std::int64_t> numbers) {
  const Ranks& ranks = mesh.ranks();
  Unset<std::int64_t> first_rows(mesh.layers().owned);
  for_each_index(std::ssize(first_rows), [&](Index cell) {
    first_rows[cell] = ranks.distributed() ? parts.starts[cell] : numbers[parts.starts[cell]];
  });
  const Unset<std::int64_t> cells = nodes.cells(first_rows);
  const std::vector<double> points = nodes.extend(mesh.points().read(), mesh.gdim(), 0);
  try {
    if (ranks.distributed()) {
      const MeshArrays arrays{mesh.cell(), mesh.nodes_per_cell(), mesh.gdim(), points, cells};
      return distribute(ranks, ScatteredMesh{arrays, owners_of(ranks, arrays), numbers});
    }
    const Alone alone;
    return {points, mesh.gdim(), cells, mesh.nodes_per_cell(), mesh.cell()};
  } catch (const MeshError& error) {
    throw MeshError("the mesh cannot be refined any further, since afterwards ", error.what());
  }
}

Unset<ParentMap::Birth> births_of(const Mesh& fine, std::span<const std::int64_t> numbers) {
  using Birth = ParentMap::Birth;
  const auto wanted = fine.input_cell_index();
  if (fine.ranks().distributed()) {
    std::vector<Posting<Birth>> born;
    for (Index child = 0; const std::int64_t number : numbers)
      born.push_back({number, {fine.ranks().rank(), child++}});
    const Found<Birth> found = look_up(fine.ranks(), born, wanted);
    return {found.values.begin(), found.values.end()};
  }
  Unset<Index> child_with(numbers.size());
  for_each_index(std::ssize(numbers), [&](Index child) { child_with[numbers[child]] = child; });
  Unset<Birth> births(wanted.size());
  for_each_index(std::ssize(wanted), [&](Index cell) { births[cell] = {0, child_with[wanted[cell]]}; });
  return births;
}

Mesh subdivided(const Mesh& mesh, Subdivision parts) {
  activity::checkpoint();
  const FineNodes nodes(mesh, parts);
  const Unset<std::int64_t> numbers = number_children(mesh, parts);
  Mesh fine = mesh_of_children(mesh, parts, nodes, numbers);
  if (const auto seams = mesh.is_periodic() ? fine_seams(mesh, nodes) : nullptr)
    fine = with_seams(fine, seams);
  Unset<ParentMap::Birth> births = births_of(fine, numbers);
  hand_down_tags(mesh, parts, births, fine);
  hand_down_node_fields(mesh, nodes, fine);
  parts.children.resize(numbers.size());
  record_parent(fine, mesh, {std::move(parts.placements), std::move(parts.children), std::move(births)});
  hand_down_cell_fields(mesh, fine);
  return fine;
}

void require_simplices(const Mesh& mesh) {
  if (!is_simplex(mesh.cell()))
    throw MeshError("local refinement of ", mesh.cell() == Cell::hexahedron ? "hexahedra" : "quadrilaterals",
                    " is not supported, since it would leave hanging nodes. Refine every ",
                    name_of(mesh.cell()),
                    " with refine(mesh), or use simplices, which read_mesh(path, simplices=True) gives.");
}

}  // namespace

Mesh refine(const Mesh& mesh) {
  const Activity timed("refine");
  return subdivided(mesh, halve_all(mesh));
}

Mesh refine(const Mesh& mesh, std::span<const Index> cells) {
  const Activity timed("refine");
  require_simplices(mesh);
  // Only its owner speaks for a cell.
  std::vector<Index> own;
  mesh.ranks().together([&, count = mesh.num_cells(), owned = mesh.layers().owned] {
    for (const Index cell : cells) {
      if (cell < 0 || cell >= count)
        throw MeshError("cannot refine cell ", cell, ": this process has ", count,
                        " cells, numbered from 0.");
      if (cell < owned) own.push_back(cell);
    }
  });
  return subdivided(mesh, bisect_marked(mesh, own));
}

Mesh refine(const Mesh& mesh, const Function& marks) {
  require_simplices(mesh);
  return refine(mesh, marked_cells(mesh, marks));
}

Mesh refine(const Mesh& mesh, const Function& indicator, double fraction) {
  require_simplices(mesh);
  return refine(mesh, cells_holding(mesh, indicator, fraction));
}

}  // namespace weakform
