#include <weakform/bench/device_model.hpp>

#include <weakform/runtime/assembly/assembler.hpp>
#include <weakform/runtime/assembly/cuda_launch.hpp>

namespace weakform::bench {
namespace {

/// Shared memory serves half a warp's doubles at a time, and one address from each of 16 pairs of banks.
class WarpAccess {
 public:
  void add(int lane, int address) { addresses_[lane / 16].push_back(address); }

  int take_cycles() {
    int cycles = 0;
    for (std::vector<int>& half : addresses_) {
      std::ranges::sort(half);
      std::array<int, 16> in_bank{};
      for (const int address : std::span(half.begin(), std::ranges::unique(half).begin()))
        ++in_bank[address % 16];
      cycles += std::ranges::max(in_bank);
      half.clear();
    }
    return cycles;
  }

 private:
  std::array<std::vector<int>, 2> addresses_;
};

/// Follows BlockOfPatch::sum_rows.
class SummingReplay {
 public:
  SummingReplay(const DevicePatchLaunch& launch, const TensorShape& shape)
      : launch_(launch),
        R_(shape.test->block_size),
        C_(shape.trial->block_size),
        block_rows_(launch.items().cells_per_item * shape.test->width),
        side_columns_(shape.trial->width * C_),
        columns_(launch.items().cells_per_item * side_columns_),
        lanes_(kernel::lanes_for_row(side_columns_)) {}

  LaunchReplay run() {
    const device::Grid& grid = launch_.grid();
    double block_steps = 0;
    for (const kernel::DevicePatch& patch : launch_.plan().patches.read()) {
      std::vector<int> of_warp(grid.threads / kernel::slice_rows);
      for (int unit = 0; unit < patch.slices * R_; ++unit)
        of_warp[unit % of_warp.size()] += sum_slice(patch, unit / R_, unit % R_);
      block_steps += std::ranges::max(of_warp);
    }
    return {.threads = grid.threads,
            .shared_bytes = grid.shared_bytes,
            .table_bytes = launch_.table_bytes(),
            .warp_steps = steps_,
            .lanes_busy = terms_ / (steps_ * kernel::slice_rows),
            .block_busy = terms_ / (block_steps * grid.threads),
            .shared_cycles = cycles_};
  }

 private:
  int sum_slice(const kernel::DevicePatch& patch, int slice, int r) {
    const int* const starts = table<int>(patch, 0);
    int steps = 0;
    for (int side = 0; side < columns_; side += side_columns_)
      for (int first = 0; first < side_columns_; first += lanes_)
        for (int step = starts[slice]; step < starts[slice + 1]; ++step, ++steps) {
          for (int lane = 0; lane < kernel::slice_rows / lanes_ * lanes_; ++lane)
            if (first + lane % lanes_ < side_columns_)
              add_term(patch, slice, step, lane, r, side + first + lane % lanes_);
          // A sum is read and written.
          cycles_ += of_terms_.take_cycles() + 2 * of_sums_.take_cycles();
        }
    steps_ += steps;
    return steps;
  }

  void add_term(const kernel::DevicePatch& patch, int slice, int step, int lane, int r, int j) {
    const kernel::DevicePatchShape& shape = launch_.shape();
    const int rows = kernel::slice_rows / lanes_, at = step * rows + lane / lanes_;
    const int word = table<std::uint16_t>(patch, patch.words_at)[at];
    if (word == kernel::no_visit) return;
    ++terms_;
    const int i = shape.whole ? word % block_rows_ * R_ + r : r, high = std::max(i, j);
    const int place = shape.whole && shape.triangle ? high * (high + 1) / 2 + i + j - high : i * columns_ + j;
    of_terms_.add(lane, shape.whole ? place * (patch.members | 1) + word / block_rows_
                                    : place * (patch.visits | 1) + word);
    // Its lowest byte settles the bank.
    const int offset =
        table<std::uint8_t>(patch, patch.offsets_at)[(at * columns_ + j) / C_ * patch.offset_bytes];
    const kernel::RowPlace row = table<kernel::RowPlace>(patch, patch.rows_at)[slice * rows + lane / lanes_];
    of_sums_.add(lane, (row.first * R_ + r * row.length + offset) * C_ + j % C_);
  }

  template <class T>
  [[nodiscard]] const T* table(const kernel::DevicePatch& patch, int at) const {
    return reinterpret_cast<const T*>(tables_ + patch.tables + at);
  }

  const DevicePatchLaunch& launch_;
  const unsigned char* tables_ = launch_.plan().tables.read().data();
  int R_, C_, block_rows_, side_columns_, columns_, lanes_;
  WarpAccess of_terms_, of_sums_;
  double terms_ = 0, steps_ = 0, cycles_ = 0;
};

}  // namespace

LaunchReplay replay_launch(const Form& form) {
  const CompiledForm a = compile(form);
  const Matrix A = matrix_for(a);
  const CompiledIntegral& integral = a.integrals.at(0);
  const auto region = region_of(a.mesh, integral.entity, integral.tags);
  const TensorShape shape{&A.test_space().dofmap(), &A.trial_space().dofmap(), &A.sparsity()};
  const DevicePatchLaunch launch(
      std::get<DeviceLoop>(integral.kernel.code->loop(Backend::cuda, Strategy::patch)),
      {{}, region.get(), shape, Strategy::patch});
  LaunchReplay replay = SummingReplay(launch, shape).run();
  replay.redundancy = static_cast<double>(launch.items().count) / static_cast<double>(region->items.count);
  return replay;
}

}  // namespace weakform::bench
