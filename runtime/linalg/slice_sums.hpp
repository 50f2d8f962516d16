// The inner loop of a product with a matrix that is laid out as Sliced describes.
#pragma once

#include <utility>

#include <weakform/runtime/kernel/levels.hpp>
#include <weakform/runtime/linalg/vectorised.hpp>

namespace weakform::solver {

/// The sums along `Height` scalar rows of each of the rows in a slice.
template <class T, int Height>
class SliceSums {
 public:
  /// Adds some slots, whose blocks are `width` wide and have `block_entries` in all.
  void add(const Index* columns, const T* values, Offset slots, Offset width, Offset block_entries,
           const T* x) {
    for (; slots > 0; --slots, columns += abreast, values += block_entries * abreast) {
      // The processor's own prefetching stops at each page.
      __builtin_prefetch(columns + 512);
#pragma GCC unroll 6
      for (Offset c = 0; c < width; ++c) {
#pragma GCC unroll 2
        for (int part = 0; part < parts; ++part)
          add_column(part, values + c * abreast, width, columns, x + c, std::make_index_sequence<lanes>());
      }
    }
  }

  [[nodiscard]] T operator()(int r, int lane) const { return sums_[r][lane / lanes][lane % lanes]; }

 private:
  static constexpr int abreast = kernel::rows_abreast, lanes = 32 / sizeof(T), parts = abreast / lanes;
  using Lanes = Register<T, lanes>;

  template <std::size_t... lane>
  void add_column(int part, const T* values, Offset width, const Index* columns, const T* x,
                  std::index_sequence<lane...> /*lanes*/) {
    const typename Lanes::Type gathered{x[columns[part * lanes + lane] * width]...};
#pragma GCC unroll 6
    for (int r = 0; r < Height; ++r) {
      const T* const entries = values + r * width * abreast + part * lanes;
      if (part == 0) __builtin_prefetch(entries + 3072 / sizeof(T));
      sums_[r][part] += Lanes::at(entries) * gathered;
    }
  }

  typename Lanes::Type sums_[Height][parts] = {};
};

}  // namespace weakform::solver
