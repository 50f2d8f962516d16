#include <weakform/runtime/mesh/numbering.hpp>

#include <weakform/runtime/comm/routes.hpp>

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

CellLayers sort_into_layers(Unset<Index>& order, const Connectivity& cells, Index num_nodes,
                            std::span<const Remote> ghosts, int rank) {
  const Index count = cells.size(), owned = count - static_cast<Index>(ghosts.size());
  std::vector<std::uint8_t> in_own_cell(num_nodes), in_lower_cell(num_nodes), layer_of(count);
  const auto touches = [&](Index cell, const std::vector<std::uint8_t>& nodes) {
    return std::ranges::any_of(cells.vertices(cell), [&](Index vertex) { return nodes[vertex] != 0; });
  };
  for (Index cell = owned; cell < count; ++cell)
    if (ghosts[cell - owned].rank < rank)
      for (const Index vertex : cells.vertices(cell)) in_lower_cell[vertex] = 1;
  for (Index cell = 0; cell < owned; ++cell) {
    for (const Index vertex : cells.vertices(cell)) in_own_cell[vertex] = 1;
    layer_of[cell] = touches(cell, in_lower_cell) ? 1 : 0;
  }
  for (Index cell = owned; cell < count; ++cell)
    layer_of[cell] = ghosts[cell - owned].rank > rank && touches(cell, in_own_cell) ? 2 : 3;

  // Nearly all are interior, and those move up in place.
  std::array<std::vector<Index>, 4> outer;
  Index next = 0;
  for (const Index cell : order)
    if (layer_of[cell] == 0)
      order[next++] = cell;
    else
      outer[layer_of[cell]].push_back(cell);
  std::array<Index, 4> ends{};
  for (std::size_t layer = 0; layer < outer.size(); ++layer) {
    std::ranges::copy(outer[layer], order.begin() + next);
    ends[layer] = next += static_cast<Index>(outer[layer].size());
  }
  return {ends[0], ends[1], ends[2]};
}

Halo halo_of_cells(const Ranks& ranks, std::span<const Index> order, std::span<const Remote> ghosts) {
  const auto owned = static_cast<Index>(order.size() - ghosts.size());
  std::vector<Remote> stored;
  for (const Index ghost : order.subspan(owned)) stored.push_back(ghosts[ghost - owned]);
  Unset<Index> stored_at(owned);
  for_each_index(owned, [&](Index cell) { stored_at[order[cell]] = cell; });

  const Routes to_owners(ranks, std::ssize(stored), [&](Offset i) { return stored[i].rank; });
  Unset<Index> places = to_owners.send([&](Offset i) { return stored[i].index; });
  for (Index& place : places) place = stored_at[place];
  places = to_owners.answer(std::move(places));
  for (std::size_t i = 0; i < stored.size(); ++i) stored[i].index = places[i];
  return {ranks, owned, std::move(stored)};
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
