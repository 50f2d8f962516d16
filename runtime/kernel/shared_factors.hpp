// How the threads of a CUDA block share cells. First each computes the factors of one pass of one cell, into
// shared memory; then each computes single rows from them. No thread holds a whole cell's work, so none
// spills.
#pragma once

#include <weakform/runtime/kernel/visit.hpp>

namespace weakform::kernel {

/// The factors of some consecutive passes of some consecutive items. Pass p of item m is number m * passes +
/// p.
template <class Kernel>
struct SharedFactors {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  using Factors = typename Visit<Kernel>::Factors;
  /// In scalars. It is odd, which spreads a warp's items over the memory's banks.
  static constexpr int stride = static_cast<int>(sizeof(Factors) / sizeof(scalar)) | 1;
  static constexpr int room = shared_factor_bytes / sizeof(scalar);
  static constexpr int capacity = stride < room ? room / stride : 1;

  scalar* memory;
  Offset first, last;

  WEAKFORM_KERNEL Factors& operator[](Offset number) const {
    return *reinterpret_cast<Factors*>(memory + (number - first) * stride);
  }

  /// The items with a pass here are those from this one up to, and without, that one.
  WEAKFORM_KERNEL Offset first_item() const { return first / E::passes; }
  WEAKFORM_KERNEL Offset last_item() const { return (last + E::passes - 1) / E::passes; }

  /// Adds to `entries` what the passes that are here give row i of item m, which `visit` is a visit to.
  WEAKFORM_KERNEL void compute_row(Offset m, const Visit<Kernel>& visit, int i,
                                   scalar (&entries)[1][E::columns]) const {
    WEAKFORM_ROLLED for (int pass = 0; pass < E::passes; ++pass) {
      const Offset number = m * E::passes + pass;
      if (E::passes > 1 && (number < first || number >= last)) continue;
      Kernel::rows((*this)[number], visit.at(pass), {i, i + 1}, ThreadSink<scalar, 1, E::columns>{entries});
    }
  }

  /// Prepares the items from `begin` to `end`, as many at a time as fit, and calls `use` for each lot.
  /// All threads of a block must call this.
  template <class Use>
  WEAKFORM_KERNEL static void in_lots(const Arguments& arguments, const Items& items, Offset begin,
                                      Offset end, Use use) {
    __shared__ scalar memory[capacity * stride];
    for (Offset first = begin * E::passes; first < end * E::passes; first += capacity) {
      const SharedFactors lot{memory, first,
                              first + capacity < end * E::passes ? first + capacity : end * E::passes};
      for (Offset number = first + threadIdx.x; number < lot.last; number += block_threads) {
        Visit<Kernel>(arguments, items, number / E::passes)
            .prepare(static_cast<int>(number % E::passes), lot[number]);
      }
      __syncthreads();
      use(lot);
      __syncthreads();
    }
  }
};

}  // namespace weakform::kernel
