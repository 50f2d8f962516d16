// Which entries of a matrix a patch reaches, and which of its slots go to each.
#include <numeric>
#include <utility>

#include <weakform/runtime/assembly/patch_tables.hpp>

namespace weakform {

using kernel::Local;
using kernel::Summing;

/// That of a real element has every column, and reading it for each patch would take quadratic time.
constexpr std::size_t longest_plain_row = 2048;

void PatchTables::mark_reached(std::span<const Index> own, std::vector<Index>& reached) {
  std::ranges::sort(reached);
  reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
  std::vector<Index>& places = rows_.back().places;
  // The first stands for the columns that the row lacks.
  places = {0};
  for (const Index column : reached) {
    const auto found = std::ranges::lower_bound(own, column);
    if (found == own.end() || *found != column) continue;
    const auto place = static_cast<Index>((found - own.begin()) / columns_joined_);
    if (place > 0) places.push_back(place);
    marks_[column] = kernel_.summing == Summing::direct ? place : static_cast<int>(places.size()) - 1;
  }
}

void PatchTables::find_nodes() {
  const int R = tensor_.test->block_size, C = tensor_.trial->block_size;
  row_node_of_.assign(test_->per_item(), kernel_.summing == Summing::direct ? 0 : -1);
  column_node_of_.assign(trial_->per_item(), row_node_of_[0]);
  for (const kernel::Part& part : std::span(kernel_.parts, kernel_.num_parts)) {
    for (const auto& [row, column] : std::span(kernel_.terms + part.first_term, part.terms)) {
      row_node_of_[row / R] = column_node_of_[column / C] = 0;
      if (kernel_.mirrored) row_node_of_[column / R] = column_node_of_[row / C] = 0;
    }
    if (kernel_.by_fields) continue;
    rows_joined_ = part.rows / R;
    columns_joined_ = part.columns / C;
  }
  for (const auto& [node_of, nodes] :
       {std::tie(row_node_of_, row_nodes_), std::tie(column_node_of_, column_nodes_)})
    for (int block = 0; block < std::ssize(node_of); ++block) {
      if (node_of[block] < 0) continue;
      node_of[block] = static_cast<int>(nodes.size());
      nodes.push_back(block);
    }
}

// Row by row, so that each is read once, into a table from its columns to their places.
void PatchTables::find_entries() {
  const auto height = static_cast<int>(row_nodes_.size()), width = static_cast<int>(column_nodes_.size());
  const std::vector<int> reached = every(rows_joined_, test_->per_item());
  blocks_.gather(*test_, first_, items_, reached);
  blocks_.number(marks_);
  other_blocks_.gather(*trial_, first_, items_, column_nodes_);

  // A visit is one node of one item. It knows where its columns and its entries start.
  struct Visit {
    int columns, entries;
  };
  std::vector<int> places = row_nodes_;
  for (int& place : places) place /= rows_joined_;
  const auto each_visit = [&](auto use) {
    const int* rows = blocks_.local.data();
    for (int item = 0, items = items_; item < items; ++item, rows += reached.size())
      for (int node = 0; node < height; ++node)
        use(rows[places[node]], Visit{item * width, (item * height + node) * width});
  };
  std::vector<int> bounds(blocks_.distinct.size() + 2);
  Unset<Visit> visits(static_cast<std::size_t>(items_) * height);
  each_visit([&](int row, Visit) { ++bounds[row + 2]; });
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  each_visit([&](int row, Visit visit) { visits[bounds[row + 1]++] = visit; });

  entries_.resize(visits.size() * width);
  rows_.clear();
  int count = 0;
  for (const int local : order_of_rows(blocks_.distinct, owners_)) {
    const Index row = blocks_.distinct[local];
    const auto to_row = std::span(visits).subspan(bounds[local], bounds[local + 1] - bounds[local]);
    rows_.push_back({owners_[row], row, !to_row.empty(), count});
    if (to_row.empty()) continue;
    const auto own = columns_.subspan(starts_[row], starts_[row + 1] - starts_[row]);
    const std::size_t step = columns_joined_;
    // A column that the row lacks gets its first place, to which only zeros are ever added.
    int length = 0;
    std::vector<Index> reached_columns;
    const bool is_long = own.size() > longest_plain_row && owners_[row] != number_;
    if (is_long) {
      for (const Visit visit : to_row)
        std::copy_n(&other_blocks_.global[visit.columns], width, std::back_inserter(reached_columns));
      mark_reached(own, reached_columns);
      length = static_cast<int>(rows_.back().places.size());
    } else {
      for (std::size_t k = 0; k < own.size(); k += step) marks_[own[k]] = length++;
    }
    for (const Visit visit : to_row) {
      const Index* const columns = &other_blocks_.global[visit.columns];
      int* const entries = &entries_[visit.entries];
      for (int j = 0; j < width; ++j) entries[j] = count + marks_[columns[j]];
    }
    for (const Index column : reached_columns) marks_[column] = 0;
    for (std::size_t k = 0; !is_long && k < own.size(); k += step) marks_[own[k]] = 0;
    // Without slots, the place in the row is all that is wanted.
    if (kernel_.summing != Summing::direct) count += length;
  }
  uses_[0].assign(count, {});
  uses_[1].clear();
  uses_[2].clear();
}

Local PatchTables::second_slot(int entry, int mirror, SlotUse fresh, Local transposed) {
  uses_[1].resize(uses_[0].size());
  uses_[2].resize(uses_[0].size());
  if (uses_[1][entry].slot == 0) {
    uses_[1][entry] = fresh;
    uses_[2][mirror] = {fresh.slot, transposed};
  }
  return uses_[1][entry].slot;
}

void PatchTables::list_matrix_slots(int number) {
  const kernel::Part& part = kernel_.parts[number];
  const int R = tensor_.test->block_size, C = tensor_.trial->block_size;
  const auto width = static_cast<int>(column_nodes_.size());
  const auto as_it_is = static_cast<Local>(2 * number);
  const auto transposed = static_cast<Local>(as_it_is + (part.block_values() > 1 ? 1 : 0));

  // Among an item's entries. A term that stands only for itself is its own mirror.
  struct Places {
    int entry, mirror;
  };
  std::vector<Places> terms;
  const auto place_of = [&](int row, int column) {
    return row_node_of_[row / R] * width + column_node_of_[column / C];
  };
  for (const auto& [i, j] : std::span(kernel_.terms + part.first_term, part.terms))
    terms.push_back({place_of(i, j), kernel_.mirrored ? place_of(j, i) : place_of(i, j)});

  SlotUse* const uses = uses_[0].data();
  int count = 1;
  const auto slot_of = [&](const int* entries, Places term) {
    const int entry = entries[term.entry], mirror = entries[term.mirror];
    const SlotUse known = uses[entry];
    // A term needs a second slot if the first holds its transpose, or if it falls on its own mirror image.
    const bool holds_transpose = as_it_is != transposed && known.list == transposed;
    if (holds_transpose || (entry == mirror) != (term.entry == term.mirror)) [[unlikely]] {
      const Local slot = second_slot(entry, mirror, {static_cast<Local>(count), as_it_is}, transposed);
      count += slot == count ? 1 : 0;
      return slot;
    }
    const int is_new = known.slot == 0 ? 1 : 0;
    const auto slot = static_cast<Local>(known.slot + (count & -is_new));
    count += is_new;
    uses[mirror] = {slot, transposed};
    uses[entry] = {slot, as_it_is};
    return slot;
  };

  Draft& draft = drafts_[number];
  draft.sums.resize(static_cast<std::size_t>(items_) * part.terms);
  const Offset lanes = lanes_, per_item = std::ssize(row_nodes_) * width;
  for (Offset first = 0; const kernel::BatchHead head : heads_.subspan(first_ / lanes, items_ / lanes)) {
    for (Offset l = 0; l < head.count; ++l) {
      const int* const entries = &entries_[(first + l) * per_item];
      for (Offset k = first * part.terms + l; const Places term : terms)
        draft.sums[std::exchange(k, k + lanes)] = slot_of(entries, term);
    }
    first += lanes;
  }
  draft.count = count;
  if (kernel_.summing == Summing::pull) sort_for_pulling(draft);
}

// Slots are renumbered by their number of terms, so that those that are summed side by side finish together.
void PatchTables::sort_for_pulling(Draft& draft) {
  constexpr int abreast = kernel::slots_abreast;
  std::vector<int> terms(draft.count);
  for (const Local slot : draft.sums) ++terms[slot];
  terms[0] = 0;
  std::vector<int> with_more(std::ranges::max(terms) + 1);
  for (int slot = 1; slot < draft.count; ++slot) ++with_more[terms[slot] - 1];
  std::partial_sum(with_more.rbegin(), with_more.rend(), with_more.rbegin());
  std::vector<Local> order(draft.count - 1);
  for (int slot = 1; slot < draft.count; ++slot) order[with_more[terms[slot]]++] = static_cast<Local>(slot);

  std::vector<Local> renamed(draft.count);
  std::vector<int> next(draft.count);
  int size = 0;
  for (int first = 0; first < std::ssize(order); first += abreast) {
    const int longest = terms[order[first]];
    if (draft.groups.empty() || draft.groups.back().terms != longest) draft.groups.push_back({longest, 0});
    ++draft.groups.back().count;
    for (int k = first; k < std::min<int>(first + abreast, std::ssize(order)); ++k) {
      next[order[k]] = size + k - first;
      renamed[order[k]] = static_cast<Local>(k + 1);
    }
    size += abreast * longest;
  }

  // The tensors follow a vector of zeros, which is what padding reads.
  std::vector<Local> lists(size);
  for (std::size_t term = 0; term < draft.sums.size(); ++term)
    if (const Local slot = draft.sums[term]; slot > 0)
      lists[std::exchange(next[slot], next[slot] + abreast)] = static_cast<Local>(lanes_ + term);
  draft.sums = std::move(lists);
  draft.count = 1 + (draft.count + abreast - 2) / abreast * abreast;
  for (std::vector<SlotUse>& uses : uses_)
    for (SlotUse& use : uses) use.slot = renamed[use.slot];
}

void PatchTables::list_rows() {
  const bool has_slots = kernel_.summing != Summing::direct, has_sources = has_slots && !kernel_.by_fields;
  const int C = tensor_.trial->block_size, across = columns_joined_ * C;
  const int down = rows_joined_ * tensor_.test->block_size;
  const bool flagged = kernel_.mirrored && down * across > 1;
  for (const Row& row : rows_) {
    const Index length = starts_[row.number + 1] - starts_[row.number], entries = length / columns_joined_;
    const Offset position = Offset{starts_[row.number]} * tensor_.block_values(),
                 values = Offset{length} * C * down;
    const bool fresh = row.owner == number_;
    if (row.places.empty()) add_lines(position, position + values);
    if (fresh)
      has_sources ? add_fresh(position, entries, across, down == 1) : add_fresh(position, values, 1, true);
    if (!row.has_terms || !has_slots) {
      if (fresh && has_sources) sources_.resize(sources_.size() + entries);
      continue;
    }
    for (std::size_t layer = 0; layer < uses_.size() && !uses_[layer].empty(); ++layer)
      for (Index k = 0; k < (row.places.empty() ? entries : std::ssize(row.places)); ++k) {
        const SlotUse use = uses_[layer][row.first_entry + k];
        if (layer == 0 && fresh && has_sources) {
          sources_.push_back(flagged ? 2 * use.slot + use.list : use.slot);
        } else if (use.slot > 0) {
          add_addition(row.owner, use, position + Offset{row.places.empty() ? k : row.places[k]} * across,
                       length * C);
        }
      }
  }
}

void PatchTables::list_visits(kernel::Patch& patch, TableMemory& memory) {
  const int height = test_->per_item(), width = trial_->per_item();
  std::vector<Index> starts(static_cast<std::size_t>(items_) * height);
  std::vector<Index> lengths(tensor_.test->block_size > 1 ? starts.size() : 0);
  const auto list = [&]<class Entry>(Entry /*type*/) {
    std::vector<Entry> offsets(starts.size() * width);
    for (int first = 0; first < items_; first += lanes_)
      for (int i = 0; i < height; ++i)
        for (int l = 0; l < heads_[(first_ + first) / lanes_].count; ++l) {
          const int visit = first * height + i * lanes_ + l, node = (first + l) * height + i;
          const Index row = blocks_.global[node];
          starts[visit] = starts_[row];
          if (!lengths.empty()) lengths[visit] = starts_[row + 1] - starts_[row];
          std::copy_n(&entries_[Offset{node} * width], width, &offsets[Offset{visit} * width]);
          add_foreign(owners_[row], 0, visit);
        }
    patch.visits = {static_cast<int>(starts.size()), memory.keep(starts), memory.keep(lengths),
                    memory.keep(offsets), sizeof(Entry)};
  };
  Index longest = 0;
  for (const Row& row : rows_) longest = std::max(longest, starts_[row.number + 1] - starts_[row.number]);
  longest <= 1 << 8    ? list(std::uint8_t{})
  : longest <= 1 << 16 ? list(std::uint16_t{})
                       : list(std::uint32_t{});
}

}  // namespace weakform
