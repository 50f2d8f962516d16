// Which entries of a matrix a patch reaches, and which of its slots go to each.
#include <numeric>
#include <utility>

#include <weakform/runtime/assembly/patch_tables.hpp>

namespace weakform {

using kernel::Local;
using kernel::Summing;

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
  // A visit is one node of one item. Those to a row are chained, from the last back.
  std::vector<int> earlier_visit(static_cast<std::size_t>(items_) * height);
  std::vector<Index> columns(static_cast<std::size_t>(items_) * width);
  rows_.clear();
  for (int item = 0; item < items_; ++item) {
    if (is_spare(item)) continue;
    for (int j = 0; j < width; ++j) columns[item * width + j] = (*trial_)(first_ + item, column_nodes_[j]);
    for (int i = 0; i < test_->per_item(); i += rows_joined_) {
      const Index row = (*test_)(first_ + item, i);
      if (marks_[row] == 0) {
        rows_.push_back({owners_[row], row});
        marks_[row] = static_cast<int>(rows_.size());
      }
      if (const int node = row_node_of_[i]; node >= 0)
        earlier_visit[item * height + node] =
            std::exchange(rows_[marks_[row] - 1].last_visit, item * height + node);
    }
  }
  for (const Row& row : rows_) marks_[row.number] = 0;
  std::ranges::sort(rows_);

  entries_.resize(earlier_visit.size() * width);
  int count = 0;
  for (Row& row : rows_) {
    row.first_entry = count;
    if (row.last_visit < 0) continue;
    const auto own = columns_.subspan(starts_[row.number], starts_[row.number + 1] - starts_[row.number]);
    // A column that the row lacks gets its first place, to which only zeros are ever added.
    for (std::size_t k = 0, place = 0; k < own.size(); k += columns_joined_)
      marks_[own[k]] = static_cast<int>(place++);
    for (int visit = row.last_visit; visit >= 0; visit = earlier_visit[visit]) {
      const Index* const of_item = &columns[visit / height * width];
      int* const entries = &entries_[static_cast<std::size_t>(visit) * width];
      for (int j = 0; j < width; ++j) entries[j] = row.first_entry + marks_[of_item[j]];
    }
    for (std::size_t k = 0; k < own.size(); k += columns_joined_) marks_[own[k]] = 0;
    // Without slots, the place in the row is all that is wanted.
    if (kernel_.summing != Summing::direct) count += static_cast<int>(own.size()) / columns_joined_;
  }
  uses_[0].assign(count, {});
  uses_[1].clear();
  uses_[2].clear();
}

void PatchTables::list_matrix_slots(int number) {
  const kernel::Part& part = kernel_.parts[number];
  const int R = tensor_.test->block_size, C = tensor_.trial->block_size;
  const auto as_it_is = static_cast<unsigned short>(2 * number);
  const auto transposed = static_cast<unsigned short>(as_it_is + (part.block_values() > 1 ? 1 : 0));
  Draft& draft = drafts_[number];
  const auto own_slot = [&](int entry) {
    SlotUse& use = uses_[0][entry];
    if (!use.used) use = {static_cast<Local>(draft.count++), as_it_is, true};
    return use.slot;
  };
  const auto mirrored_slot = [&](int entry, int mirror) {
    // A term needs a second slot if the first holds its transpose, or if it is its own mirror image.
    const bool second = entry == mirror || (uses_[0][entry].used && uses_[0][entry].list != as_it_is);
    if (second) {
      uses_[1].resize(uses_[0].size());
      uses_[2].resize(uses_[0].size());
    }
    SlotUse& use = uses_[second ? 1 : 0][entry];
    if (!use.used) {
      use = {static_cast<Local>(draft.count++), as_it_is, true};
      uses_[second ? 2 : 0][mirror] = {use.slot, transposed, true};
    }
    return use.slot;
  };

  struct Nodes {
    int i, j, mirror_i, mirror_j;
  };
  std::vector<Nodes> terms;
  for (const auto& [row, column] : std::span(kernel_.terms + part.first_term, part.terms)) {
    const bool mirrored = kernel_.mirrored && row != column;
    terms.push_back({row_node_of_[row / R], column_node_of_[column / C],
                     mirrored ? row_node_of_[column / R] : -1, mirrored ? column_node_of_[row / C] : -1});
  }
  draft.sums.resize(static_cast<std::size_t>(items_) * part.terms);
  for (int item = 0; item < items_; ++item) {
    if (is_spare(item)) continue;
    Local* slot = &draft.sums[item / lanes_ * part.terms * lanes_ + item % lanes_];
    for (const auto& [i, j, mirror_i, mirror_j] : terms) {
      const int entry = entry_of(item, i, j);
      *slot = mirror_i < 0 ? own_slot(entry) : mirrored_slot(entry, entry_of(item, mirror_i, mirror_j));
      slot += lanes_;
    }
  }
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
    add_lines(position, position + values);
    if (fresh)
      has_sources ? add_fresh(position, entries, across, down == 1) : add_fresh(position, values, 1, true);
    if (row.last_visit < 0 || !has_slots) {
      if (fresh && has_sources) sources_.resize(sources_.size() + entries);
      continue;
    }
    for (std::size_t layer = 0; layer < uses_.size() && !uses_[layer].empty(); ++layer)
      for (Index k = 0; k < entries; ++k) {
        const SlotUse use = uses_[layer][row.first_entry + k];
        if (layer == 0 && fresh && has_sources) {
          sources_.push_back(flagged ? 2 * use.slot + use.list : use.slot);
        } else if (use.used) {
          add_addition(row.owner, use, position + Offset{k} * across, length * C);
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
    for (int visit = 0; visit < std::ssize(starts); ++visit) {
      const int item = visit / lanes_ / height * lanes_ + visit % lanes_, i = visit / lanes_ % height;
      if (is_spare(item)) continue;
      const Index row = (*test_)(first_ + item, i);
      starts[visit] = starts_[row];
      if (!lengths.empty()) lengths[visit] = starts_[row + 1] - starts_[row];
      std::copy_n(&entries_[(static_cast<std::size_t>(item) * height + i) * width], width,
                  &offsets[Offset{visit} * width]);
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
