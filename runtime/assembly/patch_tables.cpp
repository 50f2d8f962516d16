// A patch's records, the slots of a vector, and what all tensors share. patch_entries.cpp has those of a
// matrix.
#include <weakform/runtime/assembly/patch_tables.hpp>

#include <utility>

namespace weakform {
namespace {

Index most_blocks(const PatchProblem& problem) {
  Index most = 0;
  for (const Restriction* operand : problem.operands) most = std::max(most, operand->count.local());
  for (const Restriction* side : {problem.tensor.test, problem.tensor.trial})
    if (side) most = std::max(most, side->count.local());
  return most;
}

}  // namespace

PatchTables::PatchTables(const PatchProblem& problem, const PatchPlan& plan,
                         std::span<const kernel::BatchHead> heads, const RowOwners& owners)
    : kernel_(problem.kernel),
      tensor_(problem.tensor),
      lanes_(kernel_.lanes),
      sides_(plan.items.cells_per_item),
      tensor_values_(plan.tensor_values),
      heads_(heads),
      owners_(owners),
      marks_(most_blocks(problem)) {
  for (const Restriction* operand : problem.operands) operands_.emplace_back(plan.items, *operand);
  if (tensor_.test) test_.emplace(plan.items, *tensor_.test);
  if (!tensor_.sparsity) return;
  trial_.emplace(plan.items, *tensor_.trial);
  starts_ = tensor_.sparsity->row_starts.read();
  columns_ = tensor_.sparsity->columns.read();
  find_nodes();
}

Offset PatchTables::make(Index number, kernel::Patch& patch, std::vector<ForeignRun>& foreign,
                         TableMemory& memory) {
  number_ = number;
  first_ = patch.first;
  items_ = patch.num_batches * lanes_;
  workspace_ = tensor_values_;
  drafts_.assign(kernel_.num_parts, {});
  foreign_.assign(2 * kernel_.num_parts + 1, {});
  fresh_.clear();
  sources_.clear();
  lines_.clear();

  const auto heads = heads_.subspan(first_ / lanes_, patch.num_batches);
  patch.batches = memory.keep(std::vector(heads.begin(), heads.end()));
  list_records(patch, memory);
  if (tensor_.sparsity) {
    find_entries();
    for (int part = 0; part < kernel_.num_parts; ++part) list_matrix_slots(part);
    list_rows();
    if (kernel_.summing == kernel::Summing::direct) list_visits(patch, memory);
  } else if (tensor_.test) {
    list_vector_slots();
  }
  keep_sums(patch, foreign, memory);
  return workspace_;
}

Offset PatchTables::reserve(Offset values) {
  constexpr Offset line = 16;
  const Offset start = (workspace_ + line - 1) / line * line;
  workspace_ = start + values;
  return start;
}

std::vector<std::vector<Index>> PatchTables::number_records(std::span<const ItemBlocks* const> sharing,
                                                            int per_item) {
  const std::vector<int> which = every(sharing[0]->per_item() / per_item, sharing[0]->per_item());
  blocks_.gather(*sharing[0], first_, items_, which);
  blocks_.number(marks_);
  std::vector<std::vector<Index>> records{blocks_.distinct};
  for (const ItemBlocks* const other : sharing.subspan(1)) {
    other_blocks_.gather(*other, first_, items_, which);
    const Unset<Index>& theirs = other_blocks_.global;
    std::vector<Index> blocks(records[0].size());
    for (std::size_t n = 0; n < theirs.size(); ++n) blocks[blocks_.local[n]] = theirs[n];
    for (std::size_t n = 0; n < theirs.size(); ++n) {
      int& record = blocks_.local[n];
      if (blocks[record] == theirs[n]) continue;
      // The numberings join these cells differently, so this one gets a record of its own.
      for (std::vector<Index>& earlier : records) earlier.push_back(Index{earlier[record]});
      record = static_cast<int>(blocks.size());
      blocks.push_back(theirs[n]);
    }
    records.push_back(std::move(blocks));
  }
  return records;
}

void PatchTables::interleave(int per_item, int per_batch, kernel::Local* table) const {
  const int lanes = lanes_;
  const int* number = blocks_.local.data();
  for (int first = 0; first < items_; first += lanes, table += Offset{per_batch} * lanes)
    for (int l = 0; l < lanes; ++l)
      for (int j = 0; j < per_item; ++j) table[j * lanes + l] = static_cast<kernel::Local>(*number++);
}

void PatchTables::list_records(kernel::Patch& patch, TableMemory& memory) {
  int per_batch = 0;
  for (const kernel::RecordKind& kind : std::span(kernel_.kinds, kernel_.num_kinds))
    per_batch += sides_ * kind.per_cell;
  std::vector<kernel::Local> table(static_cast<std::size_t>(per_batch) * items_);
  std::vector<kernel::RecordList> lists(operands_.size());

  for (int kind = 0, table_start = 0; kind < kernel_.num_kinds; ++kind) {
    // Those that share records need not share their numbering. A record is then one block of each.
    std::vector<const ItemBlocks*> sharing;
    const auto place_of = [&](const ItemBlocks& blocks) {
      const auto found =
          std::ranges::find_if(sharing, [&](const ItemBlocks* other) { return *other == blocks; });
      return (found == sharing.end() ? sharing.insert(found, &blocks) : found) - sharing.begin();
    };
    for (std::size_t k = 0; k < operands_.size(); ++k)
      if (kernel_.shares[k].kind == kind) place_of(operands_[k]);
    if (kernel_.slots_like == kind) place_of(*test_);

    const int records = sides_ * kernel_.kinds[kind].per_cell;
    std::vector<std::vector<Index>> blocks = number_records(sharing, records);
    interleave(records, per_batch, &table[static_cast<std::size_t>(table_start) * lanes_]);

    const auto count = static_cast<int>(blocks[0].size());
    const Offset buffer = reserve(Offset{count} * kernel_.kinds[kind].size);
    std::vector<const Index*> kept(sharing.size());
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (kernel_.shares[k].kind != kind) continue;
      const auto s = place_of(operands_[k]);
      if (!kept[s]) kept[s] = memory.keep(blocks[s]);
      lists[k] = {kept[s], count, buffer};
    }
    if (kernel_.slots_like == kind) rows_of_records_ = std::move(blocks[place_of(*test_)]);
    table_start += records;
  }
  patch.lists = memory.keep(lists);
  patch.records = memory.keep(table);
}

void PatchTables::list_vector_slots() {
  const kernel::Part& part = kernel_.parts[0];
  const int block_size = tensor_.test->block_size;
  Draft& draft = drafts_[0];
  std::vector<Index>& rows = rows_of_records_;
  if (kernel_.slots_like < 0) {
    std::vector<int> which;
    for (const kernel::Term& term : std::span(kernel_.terms, part.terms))
      which.push_back(term.row / block_size);
    blocks_.gather(*test_, first_, items_, which);
    blocks_.number(marks_);
    draft.sums.resize(blocks_.local.size());
    interleave(part.terms, part.terms, draft.sums.data());
    rows = blocks_.distinct;
  }

  draft.count = static_cast<int>(rows.size());
  for (Index previous = -1; const int slot : order_of_rows(rows, owners_)) {
    const Index row = rows[slot], owner = owners_[row];
    const Offset position = Offset{row} * block_size;
    add_lines(position, position + part.columns);
    if (std::exchange(previous, row) != row && owner == number_) {
      add_fresh(position, 1, part.columns, true);
      sources_.push_back(static_cast<kernel::Local>(slot));
    } else {
      add_addition(owner, {static_cast<kernel::Local>(slot)}, position, 0);
    }
  }
}

void PatchTables::add_fresh(Offset position, Offset count, int block_values, bool joins) {
  if (joins && !fresh_.empty() && fresh_.back().position + fresh_.back().count * block_values == position) {
    fresh_.back().count += count;
  } else {
    fresh_.push_back({position, count});
  }
}

void PatchTables::add_lines(Offset begin, Offset end) {
  constexpr int line_bytes = 64;
  for (Offset line = begin * kernel_.scalar_bytes / line_bytes;
       line * line_bytes < end * kernel_.scalar_bytes; ++line)
    if (lines_.empty() || lines_.back() != line) lines_.push_back(static_cast<unsigned>(line));
}

void PatchTables::add_foreign(Index owner, int list, int position) {
  if (owner == number_) return;
  std::vector<ForeignRun>& runs = foreign_[list];
  if (runs.empty() || runs.back().owner != owner || runs.back().first + runs.back().count != position)
    runs.push_back({owner, list, position, 0});
  ++runs.back().count;
}

void PatchTables::add_addition(Index owner, SlotUse use, Offset position, Index stride) {
  const kernel::Part& part = kernel_.parts[use.list / 2];
  const int transposed = use.list % 2;
  Draft& draft = drafts_[use.list / 2];
  add_foreign(owner, use.list, static_cast<int>(draft.additions[transposed].size()));
  draft.additions[transposed].push_back(static_cast<unsigned long long>(position) << 16 | use.slot);
  if ((transposed == 1 ? part.columns : part.rows) > 1) draft.strides[transposed].push_back(stride);
}

void PatchTables::keep_sums(kernel::Patch& patch, std::vector<ForeignRun>& foreign, TableMemory& memory) {
  std::vector<kernel::SlotTables> slots;
  for (int part = 0; const Draft& draft : drafts_) {
    const int values = kernel_.parts[part++].block_values();
    const Offset buffer = reserve(Offset{draft.count} * (kernel::head_of(values) + kernel::has_tail(values)));
    slots.push_back({draft.count,
                     buffer,
                     memory.keep(draft.sums),
                     memory.keep(draft.groups),
                     static_cast<int>(draft.groups.size()),
                     {}});
  }
  patch.lines = memory.keep(lines_);
  patch.num_lines = static_cast<int>(lines_.size());
  patch.fresh = memory.keep(fresh_);
  patch.num_fresh = static_cast<int>(fresh_.size());
  patch.sources = memory.keep(sources_);
  for (std::size_t list = 0; list < 2 * drafts_.size(); ++list) {
    const std::vector<unsigned long long>& entries = drafts_[list / 2].additions[list % 2];
    slots[list / 2].additions[list % 2] = {memory.keep(entries),
                                           memory.keep(drafts_[list / 2].strides[list % 2]),
                                           static_cast<int>(entries.size()), 0};
  }
  patch.slots = memory.keep(slots);
  for (const std::vector<ForeignRun>& runs : foreign_)
    foreign.insert(foreign.end(), runs.begin(), runs.end());
}

}  // namespace weakform
