// The entry points of algebra.hpp and levels.hpp on a GPU. Every module holds them, so that solving needs no
// compiler.
#pragma once

#include <weakform/runtime/kernel/algebra.hpp>
#include <weakform/runtime/kernel/levels.hpp>

#define WEAKFORM_EACH_ENTRY(name, Step)                                                  \
  extern "C" __global__ void name(const weakform::kernel::Step step) {                   \
    const auto k = static_cast<weakform::Offset>(blockIdx.x) * blockDim.x + threadIdx.x; \
    if (k < step.count) step(k);                                                         \
  }
WEAKFORM_EACH_ENTRY(weakform_entrywise, Entrywise)
WEAKFORM_EACH_ENTRY(weakform_copy_entries, CopyEntries)
WEAKFORM_EACH_ENTRY(weakform_each_row, EachRow)
WEAKFORM_EACH_ENTRY(weakform_blend_entries, BlendEntries)
WEAKFORM_EACH_ENTRY(weakform_sliced_product, SlicedProduct)
WEAKFORM_EACH_ENTRY(weakform_convert_entries, ConvertEntries)
#undef WEAKFORM_EACH_ENTRY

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
