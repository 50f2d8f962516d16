#pragma once

#include <weakform/runtime/assembly/patch_plan.hpp>

namespace weakform {

/// A plan's patches in runs, which threads take in any order and without waiting for each other.
///
/// One thread would run the patches in order, and each entry would get its additions in that order. A share
/// does the same within itself. What it would add to a row that an earlier share reached first, it defers,
/// and once all have run each share takes in what was deferred for it, still in order. So the result has the
/// same bits however many shares there are.
class PatchShares {
 public:
  /// Holds the plan's tables, but not the plan.
  PatchShares(const PatchPlan& plan, const kernel::PatchShape& kernel, int count);

  [[nodiscard]] int size() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] Offset deferred_bytes() const { return deferred_starts_.back() * scalar_bytes_; }
  /// Its workspace and its sums are left to the caller.
  [[nodiscard]] kernel::Task task(int share, std::byte* deferred, bool overwrite) const;
  void take_in_deferred(int share, const std::byte* deferred, void* values) const;

 private:
  struct Delivery {
    /// The patch as its plan has it.
    const kernel::Patch* from;
    ForeignRun run;
    /// Among the deferred values.
    Offset position;
  };

  void defer(Index patch, const kernel::Patch& planned, std::span<const ForeignRun> foreign, int share);
  /// The rows and columns of each of the run's blocks.
  [[nodiscard]] std::pair<int, int> block_of(const ForeignRun& run) const;
  template <class T>
  void add_blocks(const Delivery& delivery, const T* from, T* values) const;
  template <class T>
  void add_rows(const Delivery& delivery, const T* from, T* values) const;

  int scalar_bytes_;
  std::vector<kernel::Part> parts_;
  VisitShape visit_;
  std::vector<Index> starts_;
  std::vector<Offset> deferred_starts_{0};
  /// Copies of the plan's, which say what they defer.
  std::vector<kernel::Patch> patches_;
  TableMemory memory_;
  /// For each share.
  std::vector<std::vector<Delivery>> deliveries_;
};

}  // namespace weakform
