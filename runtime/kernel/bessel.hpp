// Bessel functions of an order and a real number, in one thread or one lane.
#pragma once

#include <weakform/runtime/kernel/math.hpp>

#ifndef __CUDACC__
// Clang has no built-ins for these, and a kernel includes no standard header.
extern "C" double jn(int order, double x) noexcept;
extern "C" double yn(int order, double x) noexcept;
#endif

namespace weakform::kernel {

WEAKFORM_KERNEL double bessel_J(double order, double x) { return ::jn(static_cast<int>(order), x); }
WEAKFORM_KERNEL double bessel_Y(double order, double x) { return ::yn(static_cast<int>(order), x); }

/// By its power series, whose terms soon all have one sign.
WEAKFORM_APART inline double bessel_I(double order, double x) {
  if (order == static_cast<int>(order)) order = abs(order);
  double term = pow(x / 2, order) / WEAKFORM_LIBM(tgamma)(order + 1), sum = term;
  for (int k = 1; abs(term) > 1e-17 * abs(sum) || k < -order; ++k)
    sum += term *= x * x / (4 * k * (k + order));
  return sum;
}

/// The integral of exp(-x cosh t) cosh(order t) over t > 0, on which the trapezoidal rule converges
/// geometrically.
WEAKFORM_APART inline double bessel_K(double order, double x) {
  if (!(x > 0)) return x == 0 ? infinity() : sqrt(x);
  if (x > 750) return 0;
  const double nu = abs(order), step = 0.5 / sqrt(6 + x + nu);
  double sum = exp(-x) / 2;
  for (int k = 1;; ++k) {
    const double t = k * step, decay = x * cosh(t), term = (exp(nu * t - decay) + exp(-nu * t - decay)) / 2;
    sum += term;
    if (x * sinh(t) > nu && !(term > 1e-17 * sum)) return sum * step;
  }
}

}  // namespace weakform::kernel
