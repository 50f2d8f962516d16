// The type `real` of a kernel on a CPU: a vector register that holds one cell in each lane.
#pragma once

#include <weakform/runtime/kernel/bessel.hpp>

namespace weakform::kernel {

// Any of the three works on any processor, which lets one machine test them all.
#ifndef WEAKFORM_LANES
#if defined(__AVX512F__)
#define WEAKFORM_LANES 8
#elif defined(__AVX__)
#define WEAKFORM_LANES 4
#else
#define WEAKFORM_LANES 2  // NEON, SSE2
#endif
#endif
#if defined(__AVX__) && !defined(__clang__)
#define WEAKFORM_X86_BUILTINS
#endif

// GCC knows a table's first row, and so would load each next one a whole iteration early, through the stack.
#ifdef __clang__
#define WEAKFORM_STAGE __attribute__((noinline))
#else
#define WEAKFORM_STAGE __attribute__((noinline, optimize("no-tree-pre")))
#endif

template <class T, int N>
struct VectorType {
  using type [[gnu::vector_size(N * sizeof(T))]] = T;
};
template <class T, int N>
using VectorOf = typename VectorType<T, N>::type;

template <class T>
inline constexpr int lanes_of = WEAKFORM_LANES * sizeof(double) / sizeof(T);
template <class T>
using LanesOf = VectorOf<T, lanes_of<T>>;

inline constexpr int lanes = lanes_of<double>;
using Lanes = LanesOf<double>;
using Mask = decltype(Lanes{} < Lanes{});

template <>
WEAKFORM_KERNEL Lanes broadcast<Lanes>(double x) {
  return x - Lanes{};
}
template <>
WEAKFORM_KERNEL LanesOf<float> broadcast<LanesOf<float>>(double x) {
  return static_cast<float>(x) - LanesOf<float>{};
}

/// The vector whose lane l is value(l).
template <class T = double, class Value>
WEAKFORM_KERNEL LanesOf<T> each_lane(Value value) {
  LanesOf<T> result{};
  WEAKFORM_UNROLL for (int l = 0; l < lanes_of<T>; ++l) result[l] = value(l);
  return result;
}

/// Two neighbouring numbers in memory.
using Pair = double __attribute__((vector_size(16), aligned(8)));

/// Sets lane l of `first` and `second` to at[l][offset] and the number after it, with half as many loads.
WEAKFORM_KERNEL void load_pairs(const double* const (&at)[lanes], int offset, Lanes& first, Lanes& second) {
  const auto pair = [&](int l) __attribute__((always_inline)) {
    return *reinterpret_cast<const Pair*>(at[l] + offset);
  };
#if WEAKFORM_LANES == 8
  const auto two = [&](int l) __attribute__((always_inline)) {
    return __builtin_shufflevector(pair(l), pair(l + 2), 0, 1, 2, 3);
  };
  const Lanes even = __builtin_shufflevector(two(0), two(4), 0, 1, 2, 3, 4, 5, 6, 7);
  const Lanes odd = __builtin_shufflevector(two(1), two(5), 0, 1, 2, 3, 4, 5, 6, 7);
  first = __builtin_shufflevector(even, odd, 0, 8, 2, 10, 4, 12, 6, 14);
  second = __builtin_shufflevector(even, odd, 1, 9, 3, 11, 5, 13, 7, 15);
#elif WEAKFORM_LANES == 4
  const auto two = [&](int l) __attribute__((always_inline)) {
#ifdef WEAKFORM_X86_BUILTINS
    // In this form GCC inserts the second straight from memory.
    const Lanes low = __builtin_shufflevector(pair(l), pair(l), 0, 1, -1, -1);
    return __builtin_ia32_vinsertf128_pd256(low, pair(l + 2), 1);
#else
    return __builtin_shufflevector(pair(l), pair(l + 2), 0, 1, 2, 3);
#endif
  };
  const Lanes even = two(0);
  const Lanes odd = two(1);
  first = __builtin_shufflevector(even, odd, 0, 4, 2, 6);
  second = __builtin_shufflevector(even, odd, 1, 5, 3, 7);
#else
  first = __builtin_shufflevector(pair(0), pair(1), 0, 2);
  second = __builtin_shufflevector(pair(0), pair(1), 1, 3);
#endif
}

/// The vector whose lane l is *at(l).
template <class T, class At>
WEAKFORM_KERNEL LanesOf<T> load_singles(At at) {
#if WEAKFORM_LANES == 4 && defined(WEAKFORM_X86_BUILTINS)
  if constexpr (sizeof(T) == sizeof(double)) {
    // Broadcasts and blends, unlike insertions, leave the few shuffle units alone.
    const auto all = [&](int l)
                         __attribute__((always_inline)) { return __builtin_ia32_vbroadcastsd256(at(l)); };
    return __builtin_ia32_blendpd256(__builtin_ia32_blendpd256(all(0), all(1), 2),
                                     __builtin_ia32_blendpd256(all(2), all(3), 8), 12);
  }
#endif
  return each_lane<T>([&](int l) __attribute__((always_inline)) { return *at(l); });
}

WEAKFORM_KERNEL Mask bits_of(Lanes x) { return __builtin_bit_cast(Mask, x); }
WEAKFORM_KERNEL Lanes from_bits(Mask bits) { return __builtin_bit_cast(Lanes, bits); }

WEAKFORM_KERNEL bool all(Mask mask) {
  auto common = mask[0];
  WEAKFORM_UNROLL for (int l = 1; l < lanes; ++l) common &= mask[l];
  return common != 0;
}

WEAKFORM_KERNEL Lanes abs(Lanes x) { return from_bits(bits_of(x) & 0x7fffffffffffffffLL); }

WEAKFORM_KERNEL Lanes sqrt(Lanes x) {
#if WEAKFORM_LANES == 4 && defined(WEAKFORM_X86_BUILTINS)
  return __builtin_ia32_sqrtpd256(x);
#elif WEAKFORM_LANES == 8 && defined(WEAKFORM_X86_BUILTINS) && defined(__AVX512F__)
  constexpr int current_rounding = 4;
  return __builtin_ia32_sqrtpd512_mask(x, x, -1, current_rounding);
#else
  return each_lane([&](int l) { return sqrt(x[l]); });
#endif
}

// exp, log and pow work on all lanes at once, and leave batches with an extreme argument to the C library.

inline constexpr double ln2_high = 0x1.62e42feep-1;  // short enough that its multiples are exact
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;
/// Adding this rounds to a whole number, which then stands in the low bits.
inline constexpr double rounder = 0x1.8p52;

/// 2^n e^r with |r| <= ln(2) / 2, where Taylor's series to r^13 is good to rounding.
inline Lanes exp(Lanes x) {
  if (!all(abs(x) < 700)) return each_lane([&](int l) { return exp(x[l]); });
  const Lanes shifted = x * 0x1.71547652b82fep0 + rounder;
  const Lanes n = shifted - rounder;
  const Lanes r = x - n * ln2_high - n * ln2_low;
  double coefficient = 1.0 / 6227020800;  // 1 / 13!
  Lanes series = broadcast<Lanes>(coefficient);
  WEAKFORM_UNROLL for (int k = 13; k > 2; --k) series = series * r + (coefficient *= k);
  return from_bits(bits_of(1 + (r + r * r * series)) + (bits_of(shifted) << 52));
}

/// x = 2^n m with m within a factor sqrt(2) of 1, and log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
inline Lanes log(Lanes x) {
  if (!all(x > 1e-300 && x < 1e300)) return each_lane([&](int l) { return log(x[l]); });
  const Mask exponent = (bits_of(x) - 0x3fe6a09e667f3bcdLL) >> 52;
  const Lanes n = from_bits(exponent + bits_of(broadcast<Lanes>(rounder))) - rounder;
  const Lanes f = from_bits(bits_of(x) - (exponent << 52)) - 1;
  const Lanes s = f / (2 + f);
  Lanes series{};
  WEAKFORM_UNROLL for (int k = 21; k > 1; k -= 2) series = (series + 2.0 / k) * (s * s);
  return n * ln2_high + (f - (s * (f - series) - n * ln2_low));
}

/// The error of the logarithm grows with y log(x), which is why that is held below 16.
inline Lanes pow(Lanes x, Lanes y) {
  const Lanes exponent = y * log(x);
  return all(abs(exponent) < 16) ? exp(exponent) : each_lane([&](int l) { return pow(x[l], y[l]); });
}

#define WEAKFORM_BY_LANE(function)                                 \
  inline Lanes function(Lanes a, Lanes b) {                        \
    return each_lane([&](int l) { return function(a[l], b[l]); }); \
  }
WEAKFORM_BY_LANE(atan2)
WEAKFORM_BY_LANE(bessel_J)
WEAKFORM_BY_LANE(bessel_Y)
WEAKFORM_BY_LANE(bessel_I)
WEAKFORM_BY_LANE(bessel_K)
#undef WEAKFORM_BY_LANE

// Inlining these would only make each use slower to compile.
#define WEAKFORM_BY_LANE(function)                           \
  WEAKFORM_APART inline Lanes function(Lanes x) {            \
    return each_lane([&](int l) { return function(x[l]); }); \
  }
WEAKFORM_OTHER_FUNCTIONS(WEAKFORM_BY_LANE)
#undef WEAKFORM_BY_LANE

}  // namespace weakform::kernel
