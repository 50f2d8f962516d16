#include <weakform/runtime/assembly/plan.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

/// Runs are short for the sake of threads, as long as each still repays handing it out.
constexpr Offset runs_for_threads = 512;
constexpr Offset shortest_run = 256;

/// Within each run, puts the facets that use the same tables together, so that they can share a batch.
ItemList grouped_by_sides(const ItemList& items, std::span<const ItemRun> runs) {
  const auto sides = items.sides.read();
  std::vector<Index> order(items.count);
  std::iota(order.begin(), order.end(), 0);
#pragma omp parallel for if (items.count > worth_threads)
  for (const ItemRun& run : runs)
    std::ranges::stable_sort(order.begin() + run.begin, order.begin() + run.end, {},
                             [&](Index i) { return table_key(sides[i]); });
  return items.select(order);
}

template <class Entry>
void fill_offsets(Plan& plan, const TensorShape& shape, bool interleaved) {
  const ItemBlocks rows_of(plan.items, *shape.test);
  const ItemBlocks columns_of(plan.items, *shape.trial);
  const auto local_rows = plan.local_rows.read();
  const auto starts = shape.sparsity->row_starts.read();
  const auto columns = shape.sparsity->columns.read();
  const Offset count = plan.items.count;
  const int num_rows = local_rows.empty() ? rows_of.per_item() : 1;
  const int num_columns = columns_of.per_item();
  const Offset item_stride = interleaved ? 1 : num_rows * num_columns;
  const Offset entry_stride = interleaved ? count : 1;

  plan.offset_bytes = sizeof(Entry);
  // A kernel reads whole words, and so may read one beyond the last offset.
  plan.offsets = Array<unsigned char>(count * num_rows * num_columns * sizeof(Entry) + sizeof(Offset));
  auto* const offsets = reinterpret_cast<Entry*>(plan.offsets.overwrite().data());

  // Row by row, so that each is read once, into a table from its columns to their places. Padding goes to one
  // more.
  const Index global_rows = shape.sparsity->num_rows();
  const Groups visits = group_items(
      checked_index(count * num_rows, "visits of a row to a cell"), 1, global_rows + 1,
      [&](Index visit, int) {
        const Index item = visit / num_rows;
        return rows_of.exists(item) ? rows_of(item, local_rows.empty() ? visit % num_rows : local_rows[item])
                                    : global_rows;
      });
#pragma omp parallel if (count * num_rows > worth_threads)
  {
    // A column that a row lacks gets its first place, to which only zeros are ever added.
    std::vector<Entry> place_of(shape.sparsity->num_columns);
#pragma omp for schedule(dynamic, 1024)
    for (Index row = 0; row < global_rows; ++row) {
      for (Index k = starts[row]; k < starts[row + 1]; ++k)
        place_of[columns[k]] = static_cast<Entry>(k - starts[row]);
      for (const Index visit : visits[row]) {
        const Index item = visit / num_rows;
        Entry* const first = offsets + item * item_stride + visit % num_rows * num_columns * entry_stride;
        for (int j = 0; j < num_columns; ++j) first[j * entry_stride] = place_of[columns_of(item, j)];
      }
      for (Index k = starts[row]; k < starts[row + 1]; ++k) place_of[columns[k]] = 0;
    }
  }
}

Plan plan_cells_on_host(const ItemList& items) {
  Plan plan{items};
  plan.runs = even_runs(items.count, std::max(items.count / runs_for_threads, shortest_run));
  if (!items.sides.empty()) plan.items = grouped_by_sides(items, plan.runs);
  plan.contended = true;
  return plan;
}

Plan make_plan(const ItemList& items, const TensorShape& shape, bool for_threads, Strategy strategy) {
  const Activity timed("plan");
  Plan plan = [&] {
    if (shape.test && strategy == Strategy::rowwise)
      return (for_threads ? plan_rows_on_device : plan_rows_on_host)(items, *shape.test);
    return for_threads ? Plan{items} : plan_cells_on_host(items);
  }();
  if (!shape.sparsity || strategy == Strategy::search) return plan;
  if (shape.sparsity->longest_row <= 1 << 8) {
    fill_offsets<unsigned char>(plan, shape, for_threads);
  } else if (shape.sparsity->longest_row <= longest_row_in_table) {
    fill_offsets<unsigned short>(plan, shape, for_threads);
  }
  return plan;
}

}  // namespace

kernel::Items Plan::view(Memory where) const {
  kernel::Items view = items.view(where);
  view.local_rows = local_rows.read(where).data();
  view.slices = slices.read(where).data();
  view.offsets = offsets.read(where).data();
  view.offset_bytes = offset_bytes;
  view.targets = targets.read(where).data();
  return view;
}

std::size_t Plan::table_bytes() const {
  return items.bytes() + local_rows.size() * sizeof(short) + slices.size() * sizeof(Offset) + offsets.size();
}

std::vector<ItemRun> even_runs(Offset count, Offset size) {
  std::vector<ItemRun> runs;
  for (Offset begin = 0; begin < count; begin += size) runs.push_back({begin, std::min(begin + size, count)});
  return runs;
}

std::shared_ptr<const Plan> plan_for(const Region& region, const TensorShape& shape, bool for_threads,
                                     Strategy strategy) {
  const std::tuple key(for_threads, strategy, shape.block_values(), shape.test ? shape.test->block_size : 0);
  return region.source.derived<Plan>(key,
                                     [&] { return make_plan(region.items, shape, for_threads, strategy); },
                                     {{shape.source_or(region.source)}, 0});
}

}  // namespace weakform
