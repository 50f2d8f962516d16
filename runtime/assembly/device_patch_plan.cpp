#include <weakform/runtime/assembly/device_patch_plan.hpp>

#include <cstring>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/assembly/patch_numbering.hpp>

namespace weakform {
namespace {

/// Threads cut so many rows each, so that no patch depends on their number.
constexpr Index rows_cut_together = 8192;
/// What a GPU fetches at once.
constexpr std::size_t sector_bytes = 32;

/// The patches of some rows, numbered as if there were no others.
struct PatchRun {
  std::vector<kernel::DevicePatch> patches;
  std::vector<Index> members;
  Unset<unsigned char> tables;
  Offset shared_values = 0;
  bool covers_rows = true;
};

/// Grows one patch after another, row by row. Each thread needs its own copy.
class PatchCutter {
 public:
  PatchCutter(const ItemList& items, const TensorShape& shape, const kernel::DevicePatchShape& kernel,
              const Groups& visits, Offset room)
      : kernel_(kernel),
        visits_(visits),
        columns_of_(items, *shape.trial),
        starts_(shape.sparsity->row_starts.read()),
        columns_(shape.sparsity->columns.read()),
        height_(items.cells_per_item * shape.test->width),
        block_values_(shape.block_values()),
        rows_in_slice_(kernel::slice_rows /
                       kernel::lanes_for_row(shape.trial->width * shape.trial->block_size)),
        all_columns_(every(1, columns_of_.per_item())),
        room_(room),
        member_of_(items.count),
        place_of_(shape.sparsity->num_columns) {}

  PatchRun cut(Index first, Index last) {
    run_ = {};
    while (first < last) {
      if (visits_[first].empty()) {
        run_.covers_rows = false;
        ++first;
        continue;
      }
      Index end = first;
      while (end < last && admit(visits_[end], starts_[end + 1] - starts_[first])) ++end;
      if (end > first) {
        finish(first, end, std::nullopt);
      } else {
        cut_into_pieces(end++);
      }
      first = end;
    }
    return std::move(run_);
  }

 private:
  [[nodiscard]] Offset shared_values(Offset members, Offset visits, Offset blocks) const {
    return ((kernel_.whole ? members : visits) | 1) * kernel_.terms +
           std::max(blocks * block_values_, members * kernel_.factors);
  }

  /// Takes these visits into the patch, if it can then also hold so many blocks of sums.
  bool admit(std::span<const Index> visits, Offset blocks) {
    const std::size_t before = members_.size();
    std::size_t count = before;
    members_.resize(before + visits.size() + 1);
    for (const Index visit : visits) {
      const Index item = members_[count] = visit / height_;
      count += std::exchange(member_of_[item], 1) == 0 ? 1 : 0;
    }
    const auto members = static_cast<Offset>(count), all_visits = num_visits_ + std::ssize(visits);
    const bool is_least = blocks == 0 && all_visits == 1;
    const bool fits = is_least || (shared_values(members, all_visits, blocks) <= room_ &&
                                   std::max(members * height_, blocks) < kernel::no_visit);
    for (std::size_t k = before; !fits && k < count; ++k) member_of_[members_[k]] = 0;
    members_.resize(fits ? count : before);
    if (fits) num_visits_ = all_visits;
    return fits;
  }

  void cut_into_pieces(Index row) {
    for (std::span<const Index> left = visits_[row]; !left.empty();) {
      std::size_t count = 0;
      while (count < left.size() && admit(left.subspan(count, 1), 0)) ++count;
      finish(row, row + 1, left.first(count));
      run_.patches.back().first_piece = left.size() == visits_[row].size();
      left = left.subspan(count);
      run_.patches.back().last_piece = left.empty();
    }
  }

  /// Makes the tables of the visits that have been admitted: all those of some rows, or a piece of one.
  void finish(Index first, Index last, std::optional<std::span<const Index>> piece) {
    const auto visits_of = [&](Index row) { return piece.value_or(visits_[row]); };
    const Offset blocks = starts_[last] - starts_[first];
    kernel::DevicePatch& patch = run_.patches.emplace_back();
    patch.first_value = starts_[first] * block_values_;
    patch.values = static_cast<Index>(blocks * block_values_);
    patch.tables = std::ssize(run_.tables);
    patch.first_piece = patch.last_piece = true;
    patch.visits = static_cast<int>(std::exchange(num_visits_, 0));
    list_members(patch);
    run_.shared_values =
        std::max(run_.shared_values, shared_values(patch.members, patch.visits, piece ? 0 : blocks));

    rows_.clear();
    Index longest = 0;
    for (Index row = first; row < last; ++row) {
      rows_.push_back({-static_cast<int>(visits_of(row).size()), row});
      longest = std::max(longest, starts_[row + 1] - starts_[row]);
    }
    std::ranges::sort(rows_);
    patch.offset_bytes = piece ? 4 : longest > 1 << 8 ? 2 : 1;
    lay_out(patch);
    if (!kernel_.whole) number_visits(patch, first, last, visits_of);
    if (patch.offset_bytes == 1) list_steps<std::uint8_t>(patch, first, visits_of);
    if (patch.offset_bytes == 2) list_steps<std::uint16_t>(patch, first, visits_of);
    if (patch.offset_bytes == 4) list_steps<std::uint32_t>(patch, first, visits_of);
    for (const Index item : members_) member_of_[item] = 0;
    members_.clear();
  }

  /// They ascend, so that a warp reads its cells' dofs in few pieces.
  void list_members(kernel::DevicePatch& patch) {
    patch.first_member = static_cast<Index>(run_.members.size());
    patch.members = static_cast<int>(members_.size());
    member_columns_.resize(members_.size() * all_columns_.size());
    Index* next = member_columns_.data();
    for (int number = 0; const int k : ascending_order(members_)) {
      run_.members.push_back(members_[k]);
      member_of_[members_[k]] = number++;
      columns_of_.each(members_[k], all_columns_, [&](Index column) { *next++ = column; });
    }
  }

  /// Makes room for the tables, and fills in the slices.
  void lay_out(kernel::DevicePatch& patch) {
    std::vector<int> steps{0};
    for (std::size_t k = 0; k < rows_.size(); k += rows_in_slice_)
      steps.push_back(steps.back() - rows_[k].first);
    patch.slices = static_cast<int>(steps.size()) - 1;
    std::size_t size = 0;
    const auto take = [&](std::size_t bytes) {
      return static_cast<int>(
          std::exchange(size, (size + bytes + sector_bytes - 1) / sector_bytes * sector_bytes));
    };
    const std::size_t places = static_cast<std::size_t>(steps.back()) * rows_in_slice_;
    take(steps.size() * sizeof(int));
    patch.rows_at = take(sizeof(kernel::RowPlace) * patch.slices * rows_in_slice_);
    patch.visits_at = take(kernel_.whole ? 0 : sizeof(std::uint16_t) * patch.visits);
    patch.offsets_at = take(places * all_columns_.size() * patch.offset_bytes);
    patch.words_at = take(places * sizeof(std::uint16_t));
    run_.tables.resize(patch.tables + size);
    std::memset(table<char>(patch, 0), 0, patch.words_at);
    std::memset(table<char>(patch, patch.words_at), 0xff, size - patch.words_at);
    std::ranges::copy(steps, table<int>(patch, 0));
  }

  template <class T>
  T* table(const kernel::DevicePatch& patch, int at) {
    return reinterpret_cast<T*>(&run_.tables[patch.tables + at]);
  }

  /// By their local rows, and then by their members.
  template <class VisitsOf>
  void number_visits(const kernel::DevicePatch& patch, Index first, Index last, VisitsOf visits_of) {
    visit_numbers_.assign(static_cast<std::size_t>(patch.members) * height_, kernel::no_visit);
    for (Index row = first; row < last; ++row)
      for (const Index visit : visits_of(row))
        visit_numbers_[member_of_[visit / height_] * height_ + visit % height_] = 0;
    auto* const words = table<std::uint16_t>(patch, patch.visits_at);
    std::uint16_t number = 0;
    for (int i = 0; i < height_; ++i)
      for (std::size_t word = i; word < visit_numbers_.size(); word += height_)
        if (visit_numbers_[word] == 0)
          words[visit_numbers_[word] = number++] = static_cast<std::uint16_t>(word);
  }

  template <class Entry, class VisitsOf>
  void list_steps(const kernel::DevicePatch& patch, Index first, VisitsOf visits_of) {
    const int* const steps = table<int>(patch, 0);
    auto* const places = table<kernel::RowPlace>(patch, patch.rows_at);
    auto* const words = table<std::uint16_t>(patch, patch.words_at);
    auto* const offsets = table<Entry>(patch, patch.offsets_at);
    int* const place_of = &place_of_[0];
    const int *const member_of = &member_of_[0], *const all_columns = member_columns_.data();
    const int height = height_, abreast = rows_in_slice_, width = static_cast<int>(all_columns_.size());
    for (int k = 0; k < std::ssize(rows_); ++k) {
      const Index row = rows_[k].second;
      const auto own = columns_.subspan(starts_[row], starts_[row + 1] - starts_[row]);
      places[k] = {static_cast<std::uint16_t>(starts_[row] - starts_[first]),
                   static_cast<std::uint16_t>(own.size())};
      for (int place = 0; const Index column : own) place_of[column] = place++;
      for (Offset at = steps[k / abreast] * abreast + k % abreast; const Index visit : visits_of(row)) {
        const int member = member_of[visit / height], word = member * height + visit % height;
        words[at] = kernel_.whole ? static_cast<std::uint16_t>(word) : visit_numbers_[word];
        for (int j = 0; j < width; ++j)
          offsets[at * width + j] = static_cast<Entry>(place_of[all_columns[member * width + j]]);
        at += abreast;
      }
      for (const Index column : own) place_of[column] = 0;
    }
  }

  kernel::DevicePatchShape kernel_;
  const Groups& visits_;
  ItemBlocks columns_of_;
  std::span<const Index> starts_, columns_;
  int height_;
  Offset block_values_;
  int rows_in_slice_;
  std::vector<int> all_columns_;
  Offset room_;
  /// For each item: whether it is a member, and once they are listed, which.
  SparseNumbers member_of_;
  SparseNumbers place_of_;

  PatchRun run_;
  // Of the present patch.
  Unset<Index> members_, member_columns_;
  Offset num_visits_ = 0;
  /// Minus the number of its visits, and the row.
  std::vector<std::pair<int, Index>> rows_;
  std::vector<std::uint16_t> visit_numbers_;
};

DevicePatchPlan join_runs(std::vector<PatchRun> runs, const ItemList& items, int scalar_bytes) {
  std::vector<kernel::DevicePatch> patches;
  std::vector<Offset> member_starts{0}, table_starts{0};
  Offset shared_values = 0;
  for (const PatchRun& run : runs) {
    for (kernel::DevicePatch patch : run.patches) {
      patch.first_member = checked_index(patch.first_member + member_starts.back(), "members of patches");
      patch.tables += table_starts.back();
      patches.push_back(patch);
    }
    member_starts.push_back(member_starts.back() + std::ssize(run.members));
    table_starts.push_back(table_starts.back() + std::ssize(run.tables));
    shared_values = std::max(shared_values, run.shared_values);
  }
  const bool covers_rows = std::ranges::all_of(runs, &PatchRun::covers_rows);
  Unset<Index> members(member_starts.back());
  Array<unsigned char> tables(table_starts.back());
  unsigned char* const all_tables = tables.overwrite().data();
#pragma omp parallel for if (runs.size() > 1)
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const PatchRun run = std::move(runs[k]);
    std::ranges::copy(run.members, members.begin() + member_starts[k]);
    std::ranges::copy(run.tables, all_tables + table_starts[k]);
  }
  return {Array<kernel::DevicePatch>(patches), items.select(members), tables,
          static_cast<std::size_t>(shared_values * scalar_bytes), covers_rows};
}

DevicePatchPlan make_device_patch_plan(const ItemList& items, const TensorShape& shape,
                                       const kernel::DevicePatchShape& kernel, std::size_t shared_bytes) {
  const Activity timed("plan");
  checked_index(Offset{shape.sparsity->longest_row} * shape.block_values(), "values in a row");
  std::vector<PatchRun> runs((shape.sparsity->num_rows() + rows_cut_together - 1) / rows_cut_together);
  {
    const Groups visits = visits_of_rows(items, *shape.test);
    PatchCutter cutter(items, shape, kernel, visits, static_cast<Offset>(shared_bytes) / kernel.scalar_bytes);
#pragma omp parallel for schedule(static) firstprivate(cutter) if (runs.size() > 1)
    for (Offset k = 0; k < std::ssize(runs); ++k) {
      const Offset last = std::min<Offset>((k + 1) * rows_cut_together, shape.sparsity->num_rows());
      runs[k] = cutter.cut(static_cast<Index>(k * rows_cut_together), static_cast<Index>(last));
    }
  }
  return join_runs(std::move(runs), items, kernel.scalar_bytes);
}

}  // namespace

std::size_t DevicePatchPlan::table_bytes() const {
  return patches.size() * sizeof(kernel::DevicePatch) + members.bytes() + tables.size();
}

std::shared_ptr<const DevicePatchPlan> device_patch_plan_for(const Region& region, const TensorShape& shape,
                                                             const kernel::DevicePatchShape& kernel,
                                                             std::size_t shared_bytes) {
  const std::tuple key(kernel.scalar_bytes, kernel.whole, kernel.terms, kernel.factors, shared_bytes,
                       shape.test->block_size, shape.trial->block_size);
  return region.source.derived<DevicePatchPlan>(
      key, [&] { return make_device_patch_plan(region.items, shape, kernel, shared_bytes); },
      {{shape.sparsity->source}, 0});
}

std::shared_ptr<const RowSumPlan> row_sum_plan_for(const Region& region, const Restriction& test) {
  const auto make = [&] {
    const Activity timed("plan");
    const Groups groups = visits_of_rows(region.items, test);
    const int per_item = region.items.cells_per_item * test.width;
    RowSumPlan plan{Array<Index>(std::span(groups.starts)), Array<Index>(groups.items.size())};
    const auto places = plan.visits.overwrite();
    for_each_index(std::ssize(places), [&](Offset k) {
      places[k] =
          static_cast<Index>(groups.items[k] % per_item * region.items.count + groups.items[k] / per_item);
    });
    return plan;
  };
  return region.source.derived<RowSumPlan>(std::monostate(), make, {{test.numbering}, 0});
}

}  // namespace weakform
