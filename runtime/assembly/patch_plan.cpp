// Cuts a region into patches and batches, and has each patch's tables made.
#include <weakform/runtime/assembly/patch_plan.hpp>

#include <omp.h>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/assembly/patch_tables.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

using kernel::Summing;

/// What a patch works on should stay in a core's second-level cache, and a vector's records near its first.
constexpr double patch_bytes = 384 << 10, record_bytes = 96 << 10;
/// Patches are made up to four times smaller than that, to have two for each of 128 cores.
constexpr Offset patches_for_threads = 256;
/// Facets come in many kinds, and a patch needs several of each to fill its batches.
constexpr Offset fewest_facets = 512;

/// The most items whose records and slots can surely be numbered.
Offset most_items(const PatchProblem& problem) {
  const kernel::PatchShape& kernel = problem.kernel;
  int per_item = 1;
  for (const kernel::RecordKind& kind : std::span(kernel.kinds, kernel.num_kinds))
    per_item = std::max(per_item, kind.per_cell * problem.region.items.cells_per_item);
  for (const kernel::Part& part : std::span(kernel.parts, kernel.num_parts))
    per_item = std::max(per_item, part.terms * (kernel.mirrored && part.block_values() > 1 ? 2 : 1));
  return std::max(1, (kernel::most_locals - 2 * kernel.lanes) / per_item);
}

Offset items_in_a_patch(const PatchProblem& problem) {
  const auto& [kernel, region, operands, tensor] = problem;
  const Restriction& nodes = *operands[0];
  const double cells = std::max(1.0, static_cast<double>(nodes.blocks.size()) / nodes.width);
  const auto per_cell = [&](double values) { return values * kernel.scalar_bytes / cells; };
  // A patch has more than its share of everything, since its rim is its neighbours' too.
  constexpr double with_rim = 1.5;
  double records = tensor.test && !tensor.sparsity ? tensor.test->size() : 0;
  for (std::size_t k = 0; k < operands.size(); ++k)
    if (kernel.shares[k].kind >= 0) records += operands[k]->size();
  const double entries = tensor.sparsity ? per_cell(tensor.start_of(tensor.sparsity->num_rows())) : 0;
  const double bytes = kernel.summing == Summing::pull     ? kernel.parts[0].terms * kernel.scalar_bytes
                       : kernel.summing == Summing::direct ? 2 * entries
                                                           : with_rim * entries / (kernel.mirrored ? 2 : 1);
  const auto fitting = static_cast<Offset>(std::min(
      patch_bytes / std::max(bytes, 1.0), record_bytes / std::max(with_rim * per_cell(records), 1.0)));
  const Offset wanted = std::max(std::clamp(region.items.count / patches_for_threads, fitting / 4, fitting),
                                 region.items.sides.empty() ? Offset{kernel.lanes} : fewest_facets);
  const Offset size = std::min(wanted, most_items(problem));
  return size < kernel.lanes ? size : size / kernel.lanes * kernel.lanes;
}

/// Some of a region's items, by their positions there, with a place for every lane.
struct Batches {
  std::vector<kernel::BatchHead> heads;
  std::vector<Index> items;
};

/// Where terms are pushed, lanes take items that are far apart, so that their additions do not wait for each
/// other.
void add_batches(std::span<const Index> alike, kernel::Sides sides, const kernel::PatchShape& kernel,
                 Batches& batches) {
  const auto count = static_cast<int>(alike.size()), lanes = kernel.lanes, full = count / lanes;
  for (int b = 0; b * lanes < count; ++b) {
    const int used = std::min(lanes, count - b * lanes);
    batches.heads.push_back({sides, static_cast<unsigned char>(used)});
    for (int l = 0; l < lanes; ++l) {
      const bool apart = kernel.summing == Summing::push && b < full;
      batches.items.push_back(alike[apart ? l * full + b : b * lanes + (l < used ? l : 0)]);
    }
  }
}

Batches batches_of(std::span<const kernel::Sides> sides, Offset begin, Offset end,
                   const kernel::PatchShape& kernel) {
  std::vector<Index> order(end - begin);
  std::iota(order.begin(), order.end(), begin);
  const auto sides_of = [&](Index item) { return sides.empty() ? kernel::Sides{} : sides[item]; };
  if (!sides.empty()) std::ranges::stable_sort(order, {}, [&](Index item) { return table_key(sides[item]); });
  Batches batches;
  batches.items.reserve(order.size() + kernel.lanes);
  for (auto first = order.begin(); first != order.end();) {
    const auto last =
        std::find_if(first, order.end(), [&](Index item) { return sides_of(item) != sides_of(*first); });
    add_batches({first, last}, sides_of(*first), kernel, batches);
    first = last;
  }
  return batches;
}

/// A plan whose patches have their items, and no tables yet. `heads` receives those of all batches.
PatchPlan cut_into_patches(const PatchProblem& problem, std::vector<kernel::BatchHead>& heads) {
  const ItemList& items = problem.region.items;
  const Offset size = items_in_a_patch(problem);
  const auto sides = items.sides.read();
  std::vector<Batches> runs((items.count + size - 1) / size);
#pragma omp parallel for if (items.count > worth_threads)
  for (Offset r = 0; r < std::ssize(runs); ++r)
    runs[r] = batches_of(sides, r * size, std::min(items.count, (r + 1) * size), problem.kernel);

  // Spare lanes can take a run of facets beyond what can be numbered.
  const Offset lanes = problem.kernel.lanes, most_batches = std::max<Offset>(1, most_items(problem) / lanes);
  std::vector<kernel::Patch> patches;
  std::vector<Offset> firsts;
  for (const Batches& run : runs) {
    firsts.push_back(std::ssize(heads) * lanes);
    for (Offset b = 0; b < std::ssize(run.heads); b += most_batches) {
      kernel::Patch& patch = patches.emplace_back();
      patch.first = firsts.back() + b * lanes;
      patch.num_batches = static_cast<int>(std::min(most_batches, std::ssize(run.heads) - b));
    }
    heads.insert(heads.end(), run.heads.begin(), run.heads.end());
  }
  Unset<Index> order(heads.size() * lanes);
#pragma omp parallel for if (items.count > worth_threads)
  for (Offset r = 0; r < std::ssize(runs); ++r) std::ranges::copy(runs[r].items, &order[firsts[r]]);
  return {items.select(order), std::move(patches)};
}

RowOwners owners_of_rows(const PatchPlan& plan, const Restriction& test, int lanes) {
  RowOwners owners(test.count.local());
  const ItemBlocks rows_of(plan.items, test);
  const std::vector<int> all = every(1, rows_of.per_item());
#pragma omp parallel for schedule(static) firstprivate(rows_of) if (plan.items.count > worth_threads)
  for (Index p = 0; p < std::ssize(plan.patches); ++p) {
    const Offset first = plan.patches[p].first, last = first + Offset{plan.patches[p].num_batches} * lanes;
    for (Offset item = first; item < last; ++item)
      rows_of.each(item, all, [&owners, p](Index row) {
        if (owners[row] > p) owners.reach(row, p);
      });
  }
  return owners;
}

/// All that is in no patch's fresh rows.
std::vector<kernel::Stretch> untouched_values(const PatchPlan& plan, const PatchProblem& problem) {
  const kernel::PatchShape& kernel = problem.kernel;
  const int unit = kernel.num_parts == 0 || kernel.by_fields ? 1 : kernel.parts[0].block_values();
  std::vector<kernel::Stretch> fresh{{problem.tensor.start_of(problem.tensor.test->count.local()), 0}};
  Offset total = 0;
  for (const kernel::Patch& patch : plan.patches)
    for (const kernel::Stretch& stretch : std::span(patch.fresh, patch.num_fresh))
      total += stretch.count * unit;
  if (total == fresh[0].position) return {};

  for (const kernel::Patch& patch : plan.patches)
    fresh.insert(fresh.end(), patch.fresh, patch.fresh + patch.num_fresh);
  std::ranges::sort(fresh, {}, &kernel::Stretch::position);
  constexpr Offset longest = 1 << 20;  // so that threads can share them
  std::vector<kernel::Stretch> gaps;
  for (Offset next = 0; const auto& [position, count] : fresh) {
    for (; next < position; next += longest) gaps.push_back({next, std::min(longest, position - next)});
    next = position + count * unit;
  }
  return gaps;
}

PatchPlan make_patch_plan(const PatchProblem& problem) {
  const Activity timed("plan");
  const kernel::PatchShape& kernel = problem.kernel;
  std::vector<kernel::BatchHead> heads;
  PatchPlan plan = cut_into_patches(problem, heads);
  const auto count = static_cast<Index>(plan.patches.size());
  const RowOwners owners =
      problem.tensor.test ? owners_of_rows(plan, *problem.tensor.test, kernel.lanes) : RowOwners(0);
  if (const auto& [test, trial, sparsity] = problem.tensor; sparsity)
    plan.visit = {plan.items.cells_per_item * trial->width, test->block_size, trial->block_size};

  // A vector of zeros comes first, and pushing reads up to three beyond the last.
  const int batches = kernel.summing == Summing::pull
                          ? std::ranges::max(plan.patches, {}, &kernel::Patch::num_batches).num_batches
                          : kernel.batches_at_once;
  plan.tensor_values = Offset{batches} * kernel.batch_values + 4 * kernel.lanes;
  plan.foreign.resize(count);
  const int threads = count > 1 ? omp_get_max_threads() : 1;
  const std::size_t expected = plan.items.count * (16 + 2 * kernel.batch_values / kernel.lanes) / threads;
  plan.memory.resize(threads, TableMemory(expected));
  const PatchTables shared(problem, plan, heads, owners);
  Offset workspace = 0;
#pragma omp parallel reduction(max : workspace) if (threads > 1)
  {
    PatchTables tables = shared;
#pragma omp for schedule(static)
    for (Index p = 0; p < count; ++p)
      workspace = std::max(
          workspace, tables.make(p, plan.patches[p], plan.foreign[p], plan.memory[omp_get_thread_num()]));
  }
  plan.workspace_values = workspace;
  if (problem.tensor.test) plan.untouched = untouched_values(plan, problem);
  return plan;
}

/// All that the tables depend on, of a kernel and of the sizes of blocks.
struct PatchKey {
  std::vector<int> numbers;

  explicit PatchKey(const PatchProblem& problem) {
    const auto& [kernel, region, operands, tensor] = problem;
    const auto add = [&](std::initializer_list<int> more) { numbers.insert(numbers.end(), more); };
    add({kernel.lanes, kernel.scalar_bytes, static_cast<int>(kernel.summing), kernel.mirrored,
         kernel.by_fields, kernel.batch_values, kernel.slots_like, kernel.num_kinds, kernel.num_parts,
         tensor.block_values(), tensor.test ? tensor.test->block_size : 0});
    for (const auto& [per_cell, size] : std::span(kernel.kinds, kernel.num_kinds)) add({per_cell, size});
    for (const kernel::RecordShare& share : std::span(kernel.shares, operands.size())) add({share.kind});
    for (const kernel::Part& part : std::span(kernel.parts, kernel.num_parts)) {
      add({part.rows, part.columns, part.terms});
      for (const auto& [row, column] : std::span(kernel.terms + part.first_term, part.terms))
        add({row, column});
    }
  }
  auto operator<=>(const PatchKey&) const = default;
};

}  // namespace

void* TableMemory::take(std::size_t bytes) {
  constexpr std::size_t word = 8, largest_block = 8 << 20;
  bytes = (bytes + word - 1) / word * word;
  // A kernel reads whole words, and so may read one beyond the last table.
  if (blocks_.empty() || used_ + bytes + word > blocks_.back().size()) {
    blocks_.emplace_back(std::max(bytes + word, std::min(largest_block, std::max(expected_, bytes_))));
    used_ = 0;
  }
  bytes_ += bytes;
  return &blocks_.back()[std::exchange(used_, used_ + bytes)];
}

std::size_t PatchPlan::table_bytes() const {
  std::size_t bytes = patches.size() * sizeof(kernel::Patch);
  for (const TableMemory& tables : memory) bytes += tables.bytes();
  return bytes;
}

std::shared_ptr<const PatchPlan> patch_plan_for(const PatchProblem& problem) {
  AlsoFrom also{};
  for (const Restriction* operand : problem.operands) also.others.push_back(operand->numbering);
  also.others.push_back(problem.tensor.source_or(problem.region.source));
  return problem.region.source.derived<PatchPlan>(
      PatchKey(problem), [&] { return make_patch_plan(problem); }, also);
}

}  // namespace weakform
