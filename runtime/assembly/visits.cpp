// Plans in which each row of blocks visits the items that add to it: `rowwise`, and `patch` on a device.
// A visit is numbered item * per_item + local row.
#include <utility>

#include <weakform/runtime/assembly/plan.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

using kernel::slice_rows;

constexpr Index rows_per_run = 256;
/// Two blocks with this much, and their factors, still fit in one of today's multiprocessors.
constexpr std::size_t most_patch_bytes = 72 << 10;

Groups visits_of_rows(const ItemList& items, const Restriction& test) {
  const ItemBlocks rows_of(items, test);
  const int per_item = rows_of.per_item();
  return group_items(checked_index(items.count * per_item, "visits of a row to a cell"), 1,
                     test.count.local(),
                     [&](Index visit, int) { return rows_of(visit / per_item, visit % per_item); });
}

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

struct Cut {
  std::vector<Index> row_starts{0};
  /// The most values of any patch that fits in shared memory.
  Offset shared_values = 0;
};

/// Gives each patch as many rows as its threads and its shared memory have room for, and at least one.
Cut cut_rows(Index num_rows, const TensorShape& shape, int most_rows) {
  const std::size_t spare = device::properties().shared_bytes_per_block - kernel::shared_factor_bytes;
  const auto room = static_cast<Offset>(std::min(spare, most_patch_bytes) / sizeof(double));
  const auto starts = shape.sparsity ? shape.sparsity->row_starts.read() : std::span<const Index>();
  const auto values = [&](Index begin, Index end) {
    return Offset{shape.sparsity ? starts[end] - starts[begin] : end - begin} * shape.block_values();
  };
  Cut cut;
  for (Index begin = 0, end = 1; begin < num_rows; begin = end++) {
    while (end < num_rows && end - begin < most_rows && values(begin, end + 1) <= room) ++end;
    if (values(begin, end) <= room) cut.shared_values = std::max(cut.shared_values, values(begin, end));
    cut.row_starts.push_back(end);
  }
  return cut;
}

}  // namespace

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

Plan plan_patches_on_device(const ItemList& items, const TensorShape& shape) {
  const Groups visits = visits_of_rows(items, *shape.test);
  const int per_item = items.cells_per_item * shape.test->width;
  const int slices_each = kernel::slices_in_patch(shape.test->block_size);
  const int places = slices_each * slice_rows;
  const Cut cut = cut_rows(visits.size(), shape, places);
  const std::vector<Index>& row_starts = cut.row_starts;
  const auto count = static_cast<Index>(row_starts.size()) - 1;

  std::vector<Index> rows(static_cast<std::size_t>(count) * places, -1);
  std::vector<std::vector<Index>> members(count);
#pragma omp parallel for schedule(dynamic, 16) if (items.count > worth_threads)
  for (Index patch = 0; patch < count; ++patch) {
    // Rows with as many visits share a warp.
    const auto own = std::span(rows).subspan(static_cast<std::size_t>(patch) * places,
                                             row_starts[patch + 1] - row_starts[patch]);
    std::iota(own.begin(), own.end(), row_starts[patch]);
    std::ranges::stable_sort(own, std::greater{}, [&](Index row) { return visits[row].size(); });
    std::vector<Index> touching;
    for (const Index row : own) {
      for (const Index visit : visits[row]) touching.push_back(visit / per_item);
    }
    std::ranges::sort(touching);
    members[patch].assign(touching.begin(), std::unique(touching.begin(), touching.end()));
  }
  std::vector<Index> member_starts{0};
  std::vector<Index> all_members;
  for (const std::vector<Index>& own : members) {
    all_members.insert(all_members.end(), own.begin(), own.end());
    member_starts.push_back(static_cast<Index>(all_members.size()));
  }

  Slices slices = interleave(visits, rows);
  Array<Index> member_of(slices.visits.size());
  const auto member = member_of.overwrite();
#pragma omp parallel for schedule(dynamic, 16) if (items.count > worth_threads)
  for (Index patch = 0; patch < count; ++patch) {
    const std::vector<Index>& own = members[patch];
    for (Offset k = slices.starts[Offset{patch} * slices_each];
         k < slices.starts[Offset{patch + 1} * slices_each]; ++k) {
      const auto found = std::ranges::lower_bound(own, slices.visits[k] / per_item);
      member[k] = slices.visits[k] < 0 ? -1 : member_starts[patch] + static_cast<Index>(found - own.begin());
    }
  }

  Plan plan = plan_of(slices.visits, items, *shape.test);
  plan.slices = Array<Offset>(slices.starts);
  plan.patches = {Array<Index>(row_starts),
                  Array<Index>(member_starts),
                  items.select(all_members),
                  Array<Index>(rows),
                  member_of,
                  cut.shared_values};
  return plan;
}

}  // namespace weakform
