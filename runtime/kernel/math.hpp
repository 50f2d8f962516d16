// The functions that kernels call, for `real` = double; those that only add and multiply, for float too.
// lanes.hpp adds those for vectors.
#pragma once

#include <weakform/runtime/kernel/contract.hpp>

#ifdef __CUDACC__
#define WEAKFORM_LIBM(function) ::function
#define WEAKFORM_UNROLL _Pragma("unroll")
#define WEAKFORM_APART __device__ __noinline__
#define WEAKFORM_ROLLED _Pragma("unroll 1")
#else
#define WEAKFORM_LIBM(function) __builtin_##function
#define WEAKFORM_UNROLL _Pragma("GCC unroll 32")
#define WEAKFORM_APART __attribute__((noinline))
#define WEAKFORM_ROLLED _Pragma("GCC unroll 1")
#endif

#define WEAKFORM_OTHER_FUNCTIONS(define)                                                              \
  define(erf) define(sin) define(cos) define(tan) define(asin) define(acos) define(atan) define(sinh) \
      define(cosh) define(tanh)

namespace weakform::kernel {

#define WEAKFORM_FROM_LIBM(function) \
  WEAKFORM_KERNEL double function(double x) { return WEAKFORM_LIBM(function)(x); }
WEAKFORM_FROM_LIBM(sqrt)
WEAKFORM_FROM_LIBM(exp)
WEAKFORM_FROM_LIBM(log)
WEAKFORM_OTHER_FUNCTIONS(WEAKFORM_FROM_LIBM)
#undef WEAKFORM_FROM_LIBM

WEAKFORM_KERNEL double abs(double x) { return WEAKFORM_LIBM(fabs)(x); }
WEAKFORM_KERNEL double pow(double x, double y) { return WEAKFORM_LIBM(pow)(x, y); }
WEAKFORM_KERNEL double atan2(double y, double x) { return WEAKFORM_LIBM(atan2)(y, x); }
WEAKFORM_KERNEL double infinity() { return WEAKFORM_LIBM(exp)(1000.0); }

template <class real>
WEAKFORM_KERNEL real broadcast(double x) {
  return x;
}

/// Runs one piece of a very long kernel.
template <class Piece>
WEAKFORM_APART void apart(Piece piece) {
  piece();
}

// These three pass a NaN on, so that it is noticed.

template <class real>
WEAKFORM_KERNEL real min(real a, real b) {
  return a < b ? a : a >= b ? b : a + b;
}

template <class real>
WEAKFORM_KERNEL real max(real a, real b) {
  return a > b ? a : a <= b ? b : a + b;
}

template <class real>
WEAKFORM_KERNEL real sign(real x) {
  return x > 0 ? broadcast<real>(1) : x < 0 ? broadcast<real>(-1) : x;
}

/// A function's value at a point, from its dofs and the values of its basis there.
template <class scalar, class real, int N>
WEAKFORM_KERNEL real dot(const scalar (&basis)[N], const real (&dofs)[N]) {
  // Two sums, so that each waits for half as many additions.
  real sum[2] = {basis[0] * dofs[0], broadcast<real>(0)};
  if constexpr (N > 1) sum[1] = basis[1] * dofs[1];
  WEAKFORM_UNROLL for (int k = 2; k < N; ++k) sum[k % 2] += basis[k] * dofs[k];
  return sum[0] + sum[1];
}

}  // namespace weakform::kernel
