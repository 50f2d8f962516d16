// The loops that run a kernel on a GPU.
#pragma once

#include <weakform/runtime/kernel/constrain.hpp>
#include <weakform/runtime/kernel/device_algebra.hpp>
#include <weakform/runtime/kernel/device_patch.hpp>
#include <weakform/runtime/kernel/shared_factors.hpp>

namespace weakform::kernel {

WEAKFORM_KERNEL Offset thread_number() { return static_cast<Offset>(blockIdx.x) * blockDim.x + threadIdx.x; }

struct DeviceAtomicAdd {
  template <class T>
  WEAKFORM_KERNEL void operator()(T* address, T value) const {
    atomicAdd(address, value);
  }
};

/// `search` and `lookup`: a block for as many items as it has threads. They take a small tensor each, and
/// share out the rows of large ones.
template <class Kernel>
WEAKFORM_KERNEL void run_by_cell(const Arguments& arguments) {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  const Items& items = arguments.items;
  if constexpr (E::rows * E::columns <= largest_tensor_in_registers) {
    if (thread_number() < items.count) add_item<Kernel, DeviceAtomicAdd>(arguments, thread_number());
  } else {
    const Offset begin = static_cast<Offset>(blockIdx.x) * block_threads;
    const Offset end = begin + block_threads < items.count ? begin + block_threads : items.count;
    SharedFactors<Kernel>::in_lots(arguments, items, begin, end, [&](const auto& lot) {
      const auto count = static_cast<int>(lot.last_item() - lot.first_item());
      for (int n = threadIdx.x; n < count * E::rows; n += block_threads) {
        const Visit<Kernel> visit(arguments, lot.first_item() + n % count);
        const int i = n / count;
        scalar entries[1][E::columns] = {};
        lot.compute_row(visit.item, visit, i, entries);
        visit.template add_atomically<DeviceAtomicAdd>(i, entries[0]);
      }
    });
  }
}

/// `rowwise`: a thread for each scalar row. A warp takes the same row of all the blocks of a slice.
template <class Kernel>
WEAKFORM_KERNEL void run_by_row(const Arguments& arguments) {
  constexpr int R = Extents<Kernel>::R;
  const Offset warp = thread_number() / slice_rows;
  const Offset row = warp / R * slice_rows + thread_number() % slice_rows;
  if (row < arguments.tensor.num_block_rows)
    add_row<Kernel>(arguments, static_cast<Index>(row), static_cast<int>(warp % R));
}

/// The sum over a block's threads, in a fixed order, for its first thread.
WEAKFORM_KERNEL double block_sum(double value) {
  __shared__ double shares[block_threads];
  shares[threadIdx.x] = value;
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) shares[threadIdx.x] += shares[threadIdx.x + half];
  }
  return shares[threadIdx.x];
}

/// A functional, whatever the strategy: each block leaves its own share.
template <class Kernel>
WEAKFORM_KERNEL void run_functional(const Arguments& arguments) {
  double sum = 0;
  for (Offset item = thread_number(); item < arguments.items.count; item += gridDim.x * blockDim.x) {
    sum += integral_over<Kernel>(arguments, item);
  }
  const double share = block_sum(sum);
  if (threadIdx.x == 0) static_cast<double*>(arguments.tensor.values)[blockIdx.x] = share;
}

template <class Kernel, Strategy How>
WEAKFORM_KERNEL void device_loop(const Arguments& arguments) {
  if constexpr (Extents<Kernel>::rank == 0) {
    run_functional<Kernel>(arguments);
  } else if constexpr (How == Strategy::patch && Extents<Kernel>::rank == 1) {
    if (thread_number() < arguments.items.count) store_item_vector<Kernel>(arguments, thread_number());
  } else if constexpr (How == Strategy::patch) {
    run_matrix_patch<Kernel>(arguments);
  } else if constexpr (How == Strategy::rowwise) {
    run_by_row<Kernel>(arguments);
  } else {
    run_by_cell<Kernel>(arguments);
  }
}

template <class Kernel>
WEAKFORM_KERNEL void device_interpolation(const Arguments& arguments) {
  if (thread_number() < arguments.items.count) interpolate_on<Kernel>(arguments, thread_number());
}

}  // namespace weakform::kernel

#define WEAKFORM_ENTRY extern "C" __global__ void __launch_bounds__(weakform::kernel::block_threads)
/// Has the host told how to plan for a kernel, and starts its entry point.
#define WEAKFORM_PATCH_ENTRY(name, Kernel)                                                       \
  WEAKFORM_ENTRY name##_shape(weakform::kernel::DevicePatchShape* shape) {                       \
    *shape = weakform::kernel::InDevicePatch<Kernel>::shape();                                   \
  }                                                                                              \
  extern "C" __global__ void __launch_bounds__(weakform::kernel::InDevicePatch<Kernel>::threads, \
                                               weakform::kernel::InDevicePatch<Kernel>::least_blocks) name

// Every module holds these, so that an application that was compiled ahead of time needs no compiler for
// them.

WEAKFORM_ENTRY weakform_eliminate(const weakform::kernel::Eliminate step) {
  if (weakform::kernel::thread_number() < step.count) step(weakform::kernel::thread_number());
}

WEAKFORM_ENTRY weakform_lift(const weakform::kernel::Lift step) {
  if (weakform::kernel::thread_number() < step.count) step(weakform::kernel::thread_number());
}

WEAKFORM_ENTRY weakform_total(const weakform::kernel::Total total) {
  double sum = 0;
  for (weakform::Offset k = threadIdx.x; k < total.count; k += blockDim.x) sum += total.shares[k];
  sum = weakform::kernel::block_sum(sum);
  if (threadIdx.x == 0) *total.sum = sum;
}
