// The entry points of algebra.hpp and levels.hpp on a GPU. Every module holds them, so that solving needs no
// compiler.
#pragma once

#include <weakform/runtime/kernel/algebra.hpp>
#include <weakform/runtime/kernel/device_patch_contract.hpp>
#include <weakform/runtime/kernel/levels.hpp>

#define WEAKFORM_EACH_ENTRY(name, Step)                                                  \
  extern "C" __global__ void name(const weakform::kernel::Step step) {                   \
    const auto k = static_cast<weakform::Offset>(blockIdx.x) * blockDim.x + threadIdx.x; \
    if (k < step.count) step(k);                                                         \
  }
WEAKFORM_EACH_ENTRY(weakform_entrywise, Entrywise)
WEAKFORM_EACH_ENTRY(weakform_copy_entries, CopyEntries)
WEAKFORM_EACH_ENTRY(weakform_sum_visits, SumVisits)
WEAKFORM_EACH_ENTRY(weakform_blend_entries, BlendEntries)
WEAKFORM_EACH_ENTRY(weakform_sliced_product, SlicedProduct)
WEAKFORM_EACH_ENTRY(weakform_convert_entries, ConvertEntries)
#undef WEAKFORM_EACH_ENTRY

/// Neighbouring threads read neighbouring entries of one row.
extern "C" __global__ void weakform_each_row(const weakform::kernel::EachRow step) {
  using weakform::Offset;
  constexpr int lanes = weakform::kernel::EachRow::lanes;
  __shared__ double parts[weakform::kernel::block_threads];
  const unsigned thread = threadIdx.x;
  const Offset row = (static_cast<Offset>(blockIdx.x) * blockDim.x + thread) / lanes;
  double result = parts[thread] = row < step.count ? step.part(row, thread % lanes, lanes) : 0;
  __syncwarp();
  if (row >= step.count || thread % lanes > 0) return;
  for (int lane = 1; lane < lanes; ++lane) result = step.join(result, parts[thread + lane]);
  step.out[row] = result;
}

/// Launched with `block_threads` in a block. The order of the sum depends on the grid alone.
extern "C" __global__ void weakform_reduce(const weakform::kernel::Reduce step) {
  using weakform::Offset;
  using weakform::kernel::block_threads;
  __shared__ double results[block_threads];
  const unsigned thread = threadIdx.x;
  results[thread] = step.over(static_cast<Offset>(blockIdx.x) * block_threads + thread, step.count,
                              static_cast<Offset>(gridDim.x) * block_threads);
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) results[thread] = step.join(results[thread], results[thread + half]);
  }
  if (thread == 0) step.shares[blockIdx.x] = results[0];
}
