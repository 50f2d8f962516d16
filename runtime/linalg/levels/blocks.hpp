// Products of small dense blocks. The usual sizes are compiled, and a size of zero stands for any.
#pragma once

#include <array>
#include <vector>

#include <weakform/runtime/kernel/types.hpp>
#include <weakform/runtime/linalg/vectorised.hpp>

namespace weakform::solver::levels {

/// GCC 12 does not unroll a loop whose condition converts one, so such a loop takes its end as an int.
template <int N>
struct Size {
  int given;

  constexpr operator int() const { return N > 0 ? N : given; }
};

/// Calls `use(fine, coarse)` with the Sizes of the nodes of two levels.
template <class Use>
auto with_sizes(int fine, int coarse, Use use) {
  if (fine == 1 && coarse == 1) return use(Size<1>{}, Size<1>{});
  if (fine == 2 && coarse == 3) return use(Size<2>{}, Size<3>{});
  if (fine == 3 && coarse == 3) return use(Size<3>{}, Size<3>{});
  if (fine == 3 && coarse == 6) return use(Size<3>{}, Size<6>{});
  if (fine == 6 && coarse == 6) return use(Size<6>{}, Size<6>{});
  return use(Size<0>{fine}, Size<0>{coarse});
}

/// A block of zeros, in registers if its size is compiled.
template <int M, int N>
auto zero_block(Size<M> m, Size<N> n) {
  if constexpr (M * N > 0) {
    return std::array<double, std::size_t{M} * N>{};
  } else {
    return std::vector<double>(m * n);
  }
}

/// Entry (r, c) of a block whose rows are `stride` apart, or of its transpose.
template <class T>
auto entries_of(const T* block, Offset stride) {
  return [=](int r, int c) -> double { return block[r * stride + c]; };
}
template <class T>
auto transposed(const T* block, Offset stride) {
  return [=](int r, int c) -> double { return block[c * stride + r]; };
}

/// to += a b, where `a(r, k)` is m by k, and b is k by n with its rows `stride` apart. It takes the columns
/// from `First` on.
template <int First = 0, int M, int K, int N, class Entries, class T>
void add_product(Size<M> m, Size<K> k, Size<N> n, double* to, Entries a, const T* b, Offset stride) {
  constexpr int lanes = N - First >= 4 ? 4 : N - First >= 2 ? 2 : 1;
  if constexpr (N == 0 || (lanes == 1 && First < N)) {
#pragma GCC unroll 3
    for (int r = 0, height = m; r < height; ++r)
      for (int c = First; c < n; ++c) {
        double sum = to[r * n + c];
#pragma GCC unroll 3
        for (int j = 0, depth = k; j < depth; ++j) sum += a(r, j) * b[j * stride + c];
        to[r * n + c] = sum;
      }
  } else if constexpr (First < N) {
    using Lanes = Register<double, lanes>;
    typename Lanes::Type rows[K];
#pragma GCC unroll 6
    for (int j = 0; j < K; ++j)
      rows[j] = __builtin_convertvector(Register<T, lanes>::at(b + j * stride + First), typename Lanes::Type);
#pragma GCC unroll 6
    for (int r = 0; r < M; ++r) {
      typename Lanes::Type sum = Lanes::at(to + r * N + First);
#pragma GCC unroll 6
      for (int j = 0; j < K; ++j) sum += a(r, j) * rows[j];
      Lanes::at(to + r * N + First) = sum;
    }
    add_product<First + lanes>(m, k, n, to, a, b, stride);
  }
}

/// left block right^T, where `left(r, k)` is m by m, and `right` is n by n and row by row.
template <int M, int N, class Left, class T>
auto sandwich(Size<M> m, Size<N> n, Left left, const T* block, Offset stride, const double* right) {
  auto half = zero_block(m, n), whole = half;
  auto flipped = zero_block(n, n);
  add_product(m, m, n, half.data(), left, block, stride);
#pragma GCC unroll 36
  for (int e = 0, end = n * n; e < end; ++e) flipped[e] = right[e % n * n + e / n];
  add_product(m, n, n, whole.data(), entries_of(half.data(), n), flipped.data(), n);
  return whole;
}

}  // namespace weakform::solver::levels
