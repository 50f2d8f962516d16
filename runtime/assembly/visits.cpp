// The plans of `rowwise`, in which each row of blocks visits the items that add to it.
#include <utility>

#include <weakform/runtime/assembly/plan.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

using kernel::slice_rows;

constexpr Index rows_per_run = 256;

/// Visit -1 is padding.
Plan plan_of(std::span<Index> visits, const ItemList& items, const Restriction& test) {
  const int per_item = items.cells_per_item * test.width;
  Array<unsigned short> local_rows(visits.size());
  const auto rows = local_rows.overwrite();
#pragma omp parallel for if (std::ssize(visits) > worth_threads)
  for (std::size_t k = 0; k < visits.size(); ++k) {
    rows[k] = std::max(visits[k], 0) % per_item;
    if (visits[k] >= 0) visits[k] /= per_item;
  }
  return {items.select(visits), local_rows};
}

/// The visits of `slice_rows` rows at a time: the first of each, then the second of each, padded with -1.
struct Slices {
  std::vector<Offset> starts{0};
  std::vector<Index> visits;
};

/// Row -1 has no visits.
Slices interleave(const Groups& visits, std::span<const Index> rows) {
  const auto visits_of = [&](Index row) { return row < 0 ? std::span<const Index>() : visits[row]; };
  Slices slices;
  for (std::size_t first = 0; first < rows.size(); first += slice_rows) {
    std::size_t longest = 0;
    for (const Index row : rows.subspan(first, slice_rows))
      longest = std::max(longest, visits_of(row).size());
    slices.starts.push_back(slices.starts.back() + static_cast<Offset>(longest) * slice_rows);
  }
  slices.visits.resize(slices.starts.back(), -1);
#pragma omp parallel for if (std::ssize(rows) > worth_threads)
  for (Offset place = 0; place < std::ssize(rows); ++place) {
    Offset k = slices.starts[place / slice_rows] + place % slice_rows;
    for (const Index visit : visits_of(rows[place])) slices.visits[std::exchange(k, k + slice_rows)] = visit;
  }
  return slices;
}

}  // namespace

Groups visits_of_rows(const ItemList& items, const Restriction& test) {
  const ItemBlocks rows_of(items, test);
  const int per_item = rows_of.per_item();
  checked_index(items.count * per_item, "visits of a row to a cell");
  return group_items(static_cast<Index>(items.count), per_item, test.count.local(), rows_of,
                     [per_item](Index item, int i) { return item * per_item + i; });
}

Plan plan_rows_on_host(const ItemList& items, const Restriction& test) {
  Groups visits = visits_of_rows(items, test);
  std::vector<ItemRun> runs;
  for (const ItemRun& rows : even_runs(visits.size(), rows_per_run))
    runs.push_back({visits.starts[rows.begin], visits.starts[rows.end]});

  // The lanes of a batch must run the same code.
  const int per_item = items.cells_per_item * test.width;
  const auto sides = items.sides.read();
  const auto code_of = [&](Index visit) {
    return std::pair(sides.empty() ? 0 : table_key(sides[visit / per_item]), visit % per_item);
  };
#pragma omp parallel for schedule(dynamic) if (items.count > worth_threads)
  for (const ItemRun& run : runs) {
    std::ranges::stable_sort(visits.items.begin() + run.begin, visits.items.begin() + run.end, {}, code_of);
  }

  Plan plan = plan_of(visits.items, items, test);
  plan.runs = std::move(runs);
  return plan;
}

Plan plan_rows_on_device(const ItemList& items, const Restriction& test) {
  Groups visits = visits_of_rows(items, test);
  const int per_item = items.cells_per_item * test.width;
#pragma omp parallel for if (items.count > worth_threads)
  for (Index row = 0; row < visits.size(); ++row) {
    // By local row, so that the threads of a warp tend to run the same code.
    std::ranges::sort(std::span(visits.items).subspan(visits.starts[row], visits[row].size()), {},
                      [&](Index visit) { return std::pair(visit % per_item, visit); });
  }
  std::vector<Index> rows(visits.size());
  std::iota(rows.begin(), rows.end(), 0);
  rows.resize((rows.size() + slice_rows - 1) / slice_rows * slice_rows, -1);

  Slices slices = interleave(visits, rows);
  Plan plan = plan_of(slices.visits, items, test);
  plan.slices = Array<Offset>(slices.starts);
  plan.threads = std::ssize(rows) * test.block_size;
  return plan;
}

}  // namespace weakform
