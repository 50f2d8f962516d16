// `patch` on a GPU. A block owns a run of rows. It prepares each item that touches them once; each thread
// sums one row in shared memory, in a fixed order; and the block writes them all out together.
#pragma once

#include <weakform/runtime/kernel/shared_factors.hpp>

namespace weakform::kernel {

template <class Kernel>
WEAKFORM_KERNEL void run_patch(const Arguments& arguments) {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  extern __shared__ double patch_memory[];
  auto* const patch_sums = reinterpret_cast<scalar*>(patch_memory);
  auto* const values = static_cast<scalar*>(arguments.tensor.values);
  const Patches& patches = arguments.patches;
  const Items& visits = arguments.items;
  const Tensor& tensor = arguments.tensor;
  const Offset first_member = load(patches.member_starts + blockIdx.x);
  const Offset last_member = load(patches.member_starts + blockIdx.x + 1);
  if (first_member == last_member && !patches.overwrite) return;

  const auto position_of = [&](Index row) {
    return static_cast<Offset>(E::rank == 2 ? load(tensor.row_starts + row) : row) * E::R * E::C;
  };
  const Offset base = position_of(load(patches.row_starts + blockIdx.x));
  const Offset size = position_of(load(patches.row_starts + blockIdx.x + 1)) - base;
  // A row that is too long for shared memory is a patch of its own, and is summed where it lies.
  const bool fits = size <= patches.shared_values;
  for (Offset k = threadIdx.x; k < size; k += block_threads) {
    if (fits) patch_sums[k] = 0;
    if (!fits && patches.overwrite) values[base + k] = 0;
  }
  __syncthreads();

  // All threads of a warp work on the same row of their blocks, and so run the same code.
  constexpr int slices = slices_in_patch(E::R);
  constexpr int warps_in_slice = block_threads / slice_rows / slices;
  const int warp = threadIdx.x / slice_rows;
  const Offset slice = static_cast<Offset>(blockIdx.x) * slices + warp / warps_in_slice;
  const Index block_row = load(patches.rows + slice * slice_rows + threadIdx.x % slice_rows);
  const Offset end = block_row < 0 ? 0 : load(visits.slices + slice + 1);
  Offset next = load(visits.slices + slice) + threadIdx.x % slice_rows;

  SharedFactors<Kernel>::in_lots(arguments, patches.members, first_member, last_member, [&](const auto& lot) {
    for (; next < end; next += slice_rows) {
      const Index member = load(patches.member_of + next);
      if (member < 0 || member >= lot.last_item()) break;
      const Visit<Kernel> visit(arguments, next);
      for (int r = warp % warps_in_slice; r < E::R; r += warps_in_slice) {
        const GlobalRow row = global_row<Kernel>(tensor, block_row, r);
        const int i = load(visits.local_rows + next) * E::R + r;
        scalar entries[1][E::columns] = {};
        lot.compute_row(member, visit, i, entries);
        scalar* const sums = fits ? patch_sums + (row.position - base) : values + row.position;
        visit.place_row(i, entries, row, 0, [&](int k, scalar entry) { sums[k] += entry; });
      }
    }
    // The visits to an item whose passes go on in the next lot are made again.
    if (E::passes > 1 && lot.last % E::passes != 0) {
      const Offset first = load(visits.slices + slice) + slice_rows;
      while (end > 0 && next >= first && load(patches.member_of + next - slice_rows) == lot.last_item() - 1)
        next -= slice_rows;
    }
  });

  for (Offset k = threadIdx.x; fits && k < size; k += block_threads) {
    values[base + k] = patches.overwrite ? patch_sums[k] : values[base + k] + patch_sums[k];
  }
}

}  // namespace weakform::kernel
