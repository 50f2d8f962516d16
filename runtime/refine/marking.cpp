#include <weakform/runtime/refine/marking.hpp>

#include <bit>
#include <cmath>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform {
namespace {

/// On this rank's own cells. `what` names the function, and `need` says what `accepts` asks of a value.
template <class Accepts>
std::vector<double> values_on_cells(const Mesh& mesh, const Function& function, std::string_view what,
                                    std::string_view need, Accepts accepts) {
  const FunctionSpace& space = function.space();
  if (space.mesh() != mesh)
    throw MeshError(what, " must be on the mesh that is refined, and this function is on another. ",
                    "After each refinement, make its space again on the new mesh.");
  const Element& element = space.element();
  if (element.num_dofs() != 1 || element.degree() != 0 || element.family() == "Real")
    throw FormError(what, " must have one real value for each cell, but this function is in ", element.name(),
                    R"(. Interpolate it into FunctionSpace(mesh, "DG", 0).)");
  const CellDofs dofs(space);
  const auto known = function.values().read();
  std::vector<double> values(mesh.layers().owned);
  for_each_index(std::ssize(values), [&](Index cell) { values[cell] = known[dofs.dof(cell, 0)]; });
  mesh.ranks().together([&] {
    if (const auto bad = std::ranges::find_if_not(values, accepts); bad != values.end())
      throw FormError(what, " must be ", need, ", but cell ", mesh.input_cell_index()[bad - values.begin()],
                      " has ", *bad, ".");
  });
  return values;
}

std::vector<Index> cells_not_zero(std::span<const double> values) {
  const Unset<Index> cells =
      indices_where(static_cast<Index>(values.size()), [&](Index cell) { return values[cell] != 0; });
  return {cells.begin(), cells.end()};
}

struct Candidate {
  /// The leading bits of its value, and then its input number, reversed. No two cells have the same.
  std::uint64_t priority;
  /// An integer, so that sums are the same in any order.
  std::int64_t weight;
  Index cell;
};

std::int64_t total_weight(const Ranks& ranks, std::span<const Candidate> candidates) {
  std::int64_t sum = 0;
  for (const Candidate& candidate : candidates) sum += candidate.weight;
  const std::vector<std::int64_t> sums = ranks.gather(sum);
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace

std::vector<Index> marked_cells(const Mesh& mesh, const Function& marks) {
  return cells_not_zero(
      values_on_cells(mesh, marks, "the marks", "numbers", [](double value) { return !std::isnan(value); }));
}

std::vector<Index> cells_holding(const Mesh& mesh, const Function& indicator, double fraction) {
  if (!(fraction > 0 && fraction <= 1))
    throw FormError("the fraction of the indicator to refine must be above 0 and at most 1, not ", fraction,
                    ".");
  const std::vector<double> values =
      values_on_cells(mesh, indicator, "the indicator", "finite and not negative",
                      [](double value) { return value >= 0 && std::isfinite(value); });
  const Ranks& ranks = mesh.ranks();
  const double largest = ranks.max(values.empty() ? 0 : std::ranges::max(values));
  std::vector<Index> cells = cells_not_zero(values);
  if (fraction == 1 || largest == 0) return cells;

  constexpr int number_bits = 34;
  constexpr std::uint64_t last_number = (std::uint64_t{1} << number_bits) - 1;
  const double unit = 0x1p62 / static_cast<double>(mesh.num_input_cells());
  std::vector<Candidate> candidates;
  for (const Index cell : cells) {
    const double share = values[cell] / largest;
    const std::uint64_t leading = (std::bit_cast<std::uint64_t>(share) + (std::uint64_t{1} << 31)) >> 32;
    candidates.push_back({leading << number_bits | (last_number - mesh.input_cell_index()[cell]),
                          std::llround(share * unit), cell});
  }

  // Finds the priority of the last cell to take, bit by bit. Those before `open` are taken already.
  const double wanted = fraction * (1 - 1e-12) * static_cast<double>(total_weight(ranks, candidates));
  auto missing = static_cast<std::int64_t>(std::ceil(wanted));
  std::span<Candidate> open = candidates;
  for (int bit = 63; bit >= 0; --bit) {
    const auto lower =
        std::ranges::partition(open, [&](const Candidate& c) { return (c.priority >> bit & 1) != 0; });
    const std::span higher(open.begin(), lower.begin());
    const std::int64_t weight = total_weight(ranks, higher);
    open = weight >= missing ? higher : std::span(lower);
    if (weight < missing) missing -= weight;
  }
  cells.resize(open.data() + open.size() - candidates.data());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = candidates[i].cell;
  std::ranges::sort(cells);
  return cells;
}

}  // namespace weakform
