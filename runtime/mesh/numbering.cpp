#include <weakform/runtime/mesh/numbering.hpp>

#include <weakform/runtime/comm/directory.hpp>

namespace weakform {
namespace {

/// Tells the ghost cells what their owners know of where their things are.
void pass_on(const Halo& cells, std::span<const Index> of_cell, int width, std::span<Remote> places) {
  Halo::Transfer transfer = cells.start(2 * width, [&](std::span<double> outgoing) {
    for (auto next = outgoing.begin(); const Offset cell : cells.shared())
      for (const Index thing : of_cell.subspan(cell * width, width)) {
        *next++ = places[thing].rank;
        *next++ = places[thing].index;
      }
  });
  for (auto next = transfer.finish().begin();
       const Index thing : of_cell.subspan(Offset{cells.owned()} * width)) {
    if (next[0] >= 0) places[thing] = {static_cast<int>(next[0]), static_cast<Index>(next[1])};
    next += 2;
  }
}

}  // namespace

LayeredCells sort_into_layers(const Connectivity& cells, Index num_nodes, std::span<const int> owners,
                              int rank) {
  std::vector<bool> in_own_cell(num_nodes), in_lower_cell(num_nodes);
  for (Index cell = 0; cell < cells.size(); ++cell)
    if (owners[cell] <= rank)
      for (const Index vertex : cells.vertices(cell))
        (owners[cell] == rank ? in_own_cell : in_lower_cell)[vertex] = true;

  const Groups layers = group_items(cells.size(), 1, 4, [&](Index cell, int) {
    const auto touches = [&](const std::vector<bool>& nodes) {
      return std::ranges::any_of(cells.vertices(cell), [&](Index vertex) { return nodes[vertex]; });
    };
    if (owners[cell] == rank) return touches(in_lower_cell) ? 1 : 0;
    return owners[cell] > rank && touches(in_own_cell) ? 2 : 3;
  });
  return {{layers.items.begin(), layers.items.end()}, {layers.starts[1], layers.starts[2], layers.starts[3]}};
}

Halo halo_of_cells(const Ranks& ranks, std::span<const std::int64_t> input_cells, Index owned) {
  std::vector<Posting<Remote>> places(owned);
  for (Index cell = 0; cell < owned; ++cell) places[cell] = {input_cells[cell], {ranks.rank(), cell}};
  std::vector<Remote> ghosts = look_up(ranks, places, input_cells.subspan(owned)).values;
  ranks.together([&] {
    if (owned + ghosts.size() != input_cells.size()) throw MeshError("two cells have the same input number");
  });
  return {ranks, owned, std::move(ghosts)};
}

SharedNumbering share_numbers(const Halo& cells, std::span<Index> of_cell, int width, Index count) {
  const int rank = cells.ranks().rank();
  std::vector<Remote> places(count);
  for (const Index thing : of_cell.first(Offset{cells.owned()} * width)) places[thing].rank = rank;
  for (Offset cell = cells.owned(); const Remote& ghost : cells.ghosts()) {
    if (ghost.rank < rank)
      for (const Index thing : of_cell.subspan(cell * width, width)) places[thing] = {};
    ++cell;
  }

  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto others =
      std::ranges::stable_partition(order, [&](Index thing) { return places[thing].rank == rank; });
  const auto owned = static_cast<Index>(count - others.size());
  for (Index i = 0; i < owned; ++i) places[order[i]].index = i;

  // After the first round each rank knows all about its own cells, and so after the second about its ghosts.
  for (int round = 0; round < 2; ++round) pass_on(cells, of_cell, width, places);
  std::ranges::sort(others, {}, [&](Index thing) { return places[thing]; });
  std::vector<Remote> ghosts;
  for (const Index thing : others) ghosts.push_back(places[thing]);

  Unset<Index> number(count);
  for_each_index(count, [&](Index i) { number[order[i]] = i; });
  for_each_index(std::ssize(of_cell), [&](Offset entry) { of_cell[entry] = number[of_cell[entry]]; });
  return {std::move(order), std::make_shared<const Halo>(cells.ranks(), owned, std::move(ghosts))};
}

}  // namespace weakform
