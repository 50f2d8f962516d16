// Turns four values of each cell into four vectors of cells, and back. A quad is read or written at once.
#pragma once

#include <weakform/runtime/kernel/lanes.hpp>

namespace weakform::kernel {

template <int... I>
struct Numbers {};

template <int N, int... I>
constexpr auto numbers_below() {
  if constexpr (N == 0) {
    return Numbers<I...>{};
  } else {
    return numbers_below<N - 1, N - 1, I...>();
  }
}

#define WEAKFORM_INLINED __attribute__((always_inline))

/// Calls `body.template operator()<I>()` for each I below N.
template <int N, class Body>
WEAKFORM_KERNEL void each_below(Body body) {
  [&]<int... I>(Numbers<I...>) WEAKFORM_INLINED { (body.template operator()<I>(), ...); }(numbers_below<N>());
}

template <class T>
struct Quads {
  using Quad = VectorOf<T, 4>;
  using Vector = LanesOf<T>;
  static constexpr int width = lanes_of<T>;

  /// Sets lane l of x[c] to at(l)[c].
  template <class At>
  WEAKFORM_KERNEL static void load(Vector (&x)[4], At at) {
    if constexpr (width < 4) {
      WEAKFORM_UNROLL for (int c = 0; c < 4; ++c) x[c] = Vector{at(0)[c], at(1)[c]};
    } else {
      WEAKFORM_UNROLL for (int m = 0; m < 4; ++m) x[m] = joined<width / 4>(at, m);
      transpose(x);
    }
  }

  /// Adds lane l of x[c] to at(l)[c].
  template <class At>
  WEAKFORM_KERNEL static void add(const Vector* from, At at) {
    Vector x[4] = {from[0], from[1], from[2], from[3]};
    if constexpr (width >= 4) transpose(x);
    each_below<width>([&]<int l>() WEAKFORM_INLINED {
      Quad& sum = *reinterpret_cast<Quad*>(at(l));
      if constexpr (width < 4) {
        sum += Quad{x[0][l], x[1][l], x[2][l], x[3][l]};
      } else {
        constexpr int first = l / 4 * 4;
        sum += __builtin_shufflevector(x[l % 4], x[l % 4], first, first + 1, first + 2, first + 3);
      }
    });
  }

  /// The same for two quads, which fill a vector.
  template <class At>
  WEAKFORM_KERNEL static void add_two(const Vector* from, At at) {
    static_assert(width == 8);
    Vector x[4] = {from[0], from[1], from[2], from[3]}, y[4] = {from[4], from[5], from[6], from[7]};
    transpose(x);
    transpose(y);
    WEAKFORM_UNROLL for (int l = 0; l < 4; ++l) {
      *reinterpret_cast<Vector*>(at(l)) += __builtin_shufflevector(x[l], y[l], 0, 1, 2, 3, 8, 9, 10, 11);
      *reinterpret_cast<Vector*>(at(l + 4)) +=
          __builtin_shufflevector(x[l], y[l], 4, 5, 6, 7, 12, 13, 14, 15);
    }
  }

 private:
  /// The quads of lanes l, l + 4, and so on, end to end.
  template <int Count, class At>
  WEAKFORM_KERNEL static auto joined(At at, int l) {
    if constexpr (Count == 1) {
      return *reinterpret_cast<const Quad*>(at(l));
    } else {
      return [&]<int... I>(Numbers<I...>) WEAKFORM_INLINED {
        return __builtin_shufflevector(joined<Count / 2>(at, l), joined<Count / 2>(at, l + 2 * Count), I...);
      }(numbers_below<4 * Count>());
    }
  }

  /// Within each quad, picks these entries of `a` and `b`, where those of `b` count from 4.
  template <int... Pick>
  WEAKFORM_KERNEL static Vector mixed(Vector a, Vector b) {
    constexpr int pick[] = {Pick...};
    return [&]<int... I>(Numbers<I...>) WEAKFORM_INLINED {
      return __builtin_shufflevector(a, b, (I / 4 * 4 + pick[I % 4] % 4 + pick[I % 4] / 4 * width)...);
    }(numbers_below<width>());
  }

  /// Transposes each quad's square, in the two steps that the processor has for that size.
  WEAKFORM_KERNEL static void transpose(Vector (&x)[4]) {
    if constexpr (sizeof(T) == 8) {
      const Vector a = mixed<0, 4, 2, 6>(x[0], x[1]), b = mixed<1, 5, 3, 7>(x[0], x[1]);
      const Vector c = mixed<0, 4, 2, 6>(x[2], x[3]), d = mixed<1, 5, 3, 7>(x[2], x[3]);
      x[0] = mixed<0, 1, 4, 5>(a, c), x[1] = mixed<0, 1, 4, 5>(b, d);
      x[2] = mixed<2, 3, 6, 7>(a, c), x[3] = mixed<2, 3, 6, 7>(b, d);
    } else {
      const Vector a = mixed<0, 4, 1, 5>(x[0], x[1]), b = mixed<2, 6, 3, 7>(x[0], x[1]);
      const Vector c = mixed<0, 4, 1, 5>(x[2], x[3]), d = mixed<2, 6, 3, 7>(x[2], x[3]);
      x[0] = mixed<0, 1, 4, 5>(a, c), x[1] = mixed<2, 3, 6, 7>(a, c);
      x[2] = mixed<0, 1, 4, 5>(b, d), x[3] = mixed<2, 3, 6, 7>(b, d);
    }
  }
};

}  // namespace weakform::kernel
