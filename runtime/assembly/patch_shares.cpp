#include <weakform/runtime/assembly/patch_shares.hpp>

namespace weakform {

PatchShares::PatchShares(const PatchPlan& plan, const kernel::PatchShape& kernel, int count)
    : scalar_bytes_(kernel.scalar_bytes),
      parts_(kernel.parts, kernel.parts + kernel.num_parts),
      visit_(plan.visit),
      patches_(plan.patches),
      deliveries_(count) {
  // Each has one patch, and a part of the rest that shrinks from first to last, so that threads end together.
  const Offset rest = std::ssize(patches_) - count, whole = std::max(Offset{count} * count, Offset{1});
  for (Offset share = 0; share <= count; ++share)
    starts_.push_back(static_cast<Index>(share + rest * share * (2 * Offset{count} - share) / whole));
  for (int share = 0; share < count; ++share) {
    deferred_starts_.push_back(deferred_starts_.back());
    for (Index p = starts_[share]; p < starts_[share + 1]; ++p)
      defer(p, plan.patches[p], plan.foreign[p], share);
  }
}

std::pair<int, int> PatchShares::block_of(const ForeignRun& run) const {
  if (parts_.empty()) return {visit_.rows, visit_.blocks * visit_.columns};
  const kernel::Part& part = parts_[run.list / 2];
  return run.list % 2 == 0 ? std::pair(part.rows, part.columns) : std::pair(part.columns, part.rows);
}

void PatchShares::defer(Index patch, const kernel::Patch& planned, std::span<const ForeignRun> foreign,
                        int share) {
  std::vector<kernel::SlotTables> slots;
  std::vector<Index> visits;
  for (const ForeignRun& run : foreign) {
    if (run.owner >= starts_[share]) continue;
    const auto [rows, columns] = block_of(run);
    const auto receiver = std::ranges::upper_bound(starts_, run.owner) - starts_.begin() - 1;
    deliveries_[receiver].push_back({&planned, run, deferred_starts_.back()});
    deferred_starts_.back() += Offset{run.count} * rows * columns;
    if (parts_.empty()) {
      if (visits.empty()) visits.assign(planned.visits.starts, planned.visits.starts + planned.visits.count);
      std::fill_n(&visits[run.first], run.count, -1);
    } else {
      if (slots.empty()) slots.assign(planned.slots, planned.slots + parts_.size());
      // Additions are sorted by their owners.
      slots[run.list / 2].additions[run.list % 2].deferred = run.first + run.count;
    }
  }
  if (!slots.empty()) patches_[patch].slots = memory_.keep(slots);
  if (!visits.empty()) patches_[patch].visits.starts = memory_.keep(visits);
}

kernel::Task PatchShares::task(int share, std::byte* deferred, bool overwrite) const {
  kernel::Task task{};
  task.begin = starts_[share];
  task.end = starts_[share + 1];
  task.patches = patches_.data();
  task.overwrite = overwrite;
  task.deferred = deferred + deferred_starts_[share] * scalar_bytes_;
  return task;
}

template <class T>
void PatchShares::add_blocks(const Delivery& delivery, const T* from, T* values) const {
  const ForeignRun& run = delivery.run;
  const kernel::Additions& list = delivery.from->slots[run.list / 2].additions[run.list % 2];
  const auto [rows, columns] = block_of(run);
  for (int k = run.first; k < run.first + run.count; ++k)
    for (int r = 0; r < rows; ++r) {
      T* const to = values + (list.entries[k] >> 16) + (r > 0 ? Offset{r} * list.strides[k] : 0);
      for (int c = 0; c < columns; ++c) to[c] += *from++;
    }
}

template <class T>
void PatchShares::add_rows(const Delivery& delivery, const T* from, T* values) const {
  const kernel::RowVisits& visits = delivery.from->visits;
  const int R = visit_.rows, C = visit_.columns, blocks = visit_.blocks;
  const auto add = [&](const auto* offsets) {
    for (Offset visit = delivery.run.first; visit < delivery.run.first + delivery.run.count; ++visit)
      for (int r = 0; r < R; ++r) {
        T* const row =
            values + (Offset{visits.starts[visit]} * R + (r > 0 ? Offset{r} * visits.lengths[visit] : 0)) * C;
        for (int j = 0; j < blocks; ++j)
          for (int c = 0; c < C; ++c) row[Offset{offsets[visit * blocks + j]} * C + c] += *from++;
      }
  };
  if (visits.offset_bytes == 1) add(static_cast<const std::uint8_t*>(visits.offsets));
  if (visits.offset_bytes == 2) add(static_cast<const std::uint16_t*>(visits.offsets));
  if (visits.offset_bytes == 4) add(static_cast<const std::uint32_t*>(visits.offsets));
}

void PatchShares::take_in_deferred(int share, const std::byte* deferred, void* values) const {
  const auto take_in = [&]<class T>(T* to) {
    for (const Delivery& delivery : deliveries_[share]) {
      const T* const from = reinterpret_cast<const T*>(deferred) + delivery.position;
      parts_.empty() ? add_rows(delivery, from, to) : add_blocks(delivery, from, to);
    }
  };
  scalar_bytes_ == sizeof(float) ? take_in(static_cast<float*>(values))
                                 : take_in(static_cast<double*>(values));
}

}  // namespace weakform
