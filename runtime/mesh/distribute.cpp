// Spreads a mesh that the first rank has.
#include <weakform/runtime/mesh/distribute.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/mesh/bisection.hpp>
#include <weakform/runtime/mesh/input_tags.hpp>
#include <weakform/runtime/mesh/validation.hpp>

namespace weakform {
namespace {

Mesh scatter_from_first(const Ranks& ranks, const MeshArrays& on_first, std::span<const int> owners,
                        Ordering ordering) {
  const std::vector<int> kind =
      ranks.broadcast(std::vector{static_cast<int>(on_first.cell), on_first.nodes_per_cell, on_first.gdim});
  const MeshArrays none{static_cast<Cell>(kind[0]), kind[1], kind[2]};
  return distribute(ranks, ScatteredMesh{ranks.rank() == 0 ? on_first : none, owners}, ordering);
}

}  // namespace

Mesh distribute(const Ranks& ranks, const MeshArrays& on_first, Ordering ordering) {
  std::vector<int> owners;
  ranks.together([&] {
    if (ranks.rank() != 0) return;
    const Activity timed("partition mesh");
    geometry_degree(on_first.cell, on_first.nodes_per_cell);
    check_dimensions(on_first.gdim, on_first.cell);
    check_arrays(on_first);
    owners = bisect_cells(on_first, ranks.nodes());
  });
  return scatter_from_first(ranks, on_first, owners, ordering);
}

std::vector<int> bisect_mesh(const Mesh& whole, std::span<const int> node_of_rank) {
  const std::vector<int> of_input = bisect_cells(input_of(whole).view(), node_of_rank);
  std::vector<int> rank_of_cell;
  rank_of_cell.reserve(of_input.size());
  for (const std::int64_t cell : whole.input_cell_index()) rank_of_cell.push_back(of_input[cell]);
  return rank_of_cell;
}

Mesh distribute(const std::function<Mesh()>& make, Ordering ordering, const Partitioner& partitioner) {
  const Ranks ranks = Ranks::current();
  if (!ranks.distributed()) return make();

  StoredArrays arrays{};
  std::vector<int> owners;
  InputTags tags;
  std::map<std::string, InputData> fields;
  ranks.together([&] {
    if (ranks.rank() != 0) return;
    const Alone alone;
    const Mesh whole = make();
    const Activity timed("partition mesh");
    const auto input_cell = [numbers = whole.input_cell_index()](Index cell) { return numbers[cell]; };
    owners.resize(whole.num_cells());
    for (Index cell = 0; const int rank : partitioner(whole, ranks.nodes()))
      owners[input_cell(cell++)] = rank;
    arrays = input_of(whole);
    tags.take_cell_tags(whole.tag_sets(whole.tdim()), input_cell);
    tags.take_facet_tags(whole, input_cell);
    fields = whole.input_data();
  });

  Mesh part = scatter_from_first(ranks, arrays.view(), owners, ordering);
  tags.give_to(part);
  give_fields(std::move(fields), part);
  return part;
}

}  // namespace weakform
