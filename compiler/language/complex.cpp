#include <weakform/compiler/language/complex.hpp>

#include <cmath>
#include <numbers>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

Scalar of(Op op, const Scalar& a) { return Scalar::apply(op, a); }
Scalar is_negative(const Scalar& a) { return Scalar::apply(Op::less, a, 0.0); }
Scalar squared_modulus(const Scalar& z) { return z.real() * z.real() + z.imaginary() * z.imaginary(); }
Scalar turned(const Scalar& z) { return Scalar::complex(-z.imaginary(), z.real()); }

/// These two also take a real number to the principal value.
Scalar principal_logarithm(const Scalar& z) {
  return Scalar::complex(0.5 * of(Op::ln, squared_modulus(z)),
                         Scalar::apply(Op::atan2, z.imaginary(), z.real()));
}

Scalar principal_root(const Scalar& z) {
  const Scalar a = z.real(), b = z.imaginary(), modulus = of(Op::sqrt, squared_modulus(z));
  // Each half of the plane has its own formula, in which nothing cancels.
  const Scalar right = of(Op::sqrt, 0.5 * (modulus + a));
  const Scalar left = Scalar::select(is_negative(b), -1.0, 1.0) * of(Op::sqrt, 0.5 * (modulus - a));
  const Scalar root = Scalar::select(is_negative(a), Scalar::complex(0.5 * b / left, left),
                                     Scalar::complex(right, 0.5 * b / right));
  return Scalar::select(Scalar::apply(Op::equal, modulus, 0.0), 0.0, root);
}

Scalar complex_power(const Scalar& z, const Scalar& exponent) {
  constexpr double largest_expanded = 64;
  if (exponent.is(0.5)) return principal_root(z);
  const double n = exponent.value();
  if (!exponent.is_number() || n != std::round(n) || std::abs(n) > largest_expanded)
    return Scalar::select(Scalar::apply(Op::equal, squared_modulus(z), 0.0), 0.0,
                          of(Op::exp, exponent * principal_logarithm(z)));
  Scalar product = 1.0, square = z;
  for (int bits = static_cast<int>(std::abs(n)); bits > 0; bits /= 2, square = square * square)
    if (bits % 2 == 1) product = product * square;
  return n < 0 ? 1.0 / product : product;
}

[[noreturn]] void refuse_complex(Op op) {
  throw FormError(is_condition(op) ? "a comparison" : name_of(op),
                  " takes real values, and this is complex. Take real(), imag() or abs() of it.");
}

}  // namespace

Scalar by_parts(Op op, const Scalar& z) {
  const Scalar a = z.real(), b = z.imaginary();
  switch (op) {
    case Op::abs: return of(Op::sqrt, squared_modulus(z));
    case Op::sqrt: return principal_root(z);
    case Op::ln: return principal_logarithm(z);
    case Op::exp: return of(Op::exp, a) * Scalar::complex(of(Op::cos, b), of(Op::sin, b));
    case Op::sin: return Scalar::complex(of(Op::sin, a) * of(Op::cosh, b), of(Op::cos, a) * of(Op::sinh, b));
    case Op::cos: return Scalar::complex(of(Op::cos, a) * of(Op::cosh, b), -of(Op::sin, a) * of(Op::sinh, b));
    case Op::sinh: return -turned(of(Op::sin, turned(z)));
    case Op::cosh: return of(Op::cos, turned(z));
    case Op::tan: return -turned(of(Op::tanh, turned(z)));
    case Op::tanh: {
      const Scalar t = of(Op::tanh, a), c = of(Op::cos, b), s = of(Op::sin, b);
      return Scalar::complex(t * c, s) / Scalar::complex(c, t * s);
    }
    case Op::asin: return -turned(principal_logarithm(turned(z) + principal_root(1.0 - z * z)));
    case Op::acos: return std::numbers::pi / 2 - of(Op::asin, z);
    case Op::atan:
      return 0.5 * turned(principal_logarithm(1.0 - turned(z)) - principal_logarithm(1.0 + turned(z)));
    default: refuse_complex(op);
  }
}

Scalar by_parts(Op op, const Scalar& z, const Scalar& w) {
  const Scalar a = z.real(), b = z.imaginary(), c = w.real(), d = w.imaginary();
  switch (op) {
    case Op::add: return Scalar::complex(a + c, b + d);
    case Op::multiply: return Scalar::complex(a * c - b * d, a * d + b * c);
    case Op::divide:
      return w.is_complex() ? z * (w.conjugate() / squared_modulus(w)) : Scalar::complex(a / c, b / c);
    case Op::power: return complex_power(z, w);
    case Op::equal: return Scalar::apply(Op::both, Scalar::apply(op, a, c), Scalar::apply(op, b, d));
    case Op::not_equal: return of(Op::negation, by_parts(Op::equal, z, w));
    default: refuse_complex(op);
  }
}

Rewriter times_i(Kind argument) {
  return rewrite_terminals([argument](Terminal terminal) -> Scalar {
    if (terminal.symbol->kind != argument || !terminal.symbol->is_complex()) return terminal;
    terminal.imaginary = !terminal.imaginary;
    return (terminal.imaginary ? -1.0 : 1.0) * Scalar(terminal);
  });
}

Scalar from_real_part(const Scalar& real) {
  const Scalar imaginary = times_i(Kind::test_function)(real);
  return imaginary == real ? real : Scalar::complex(real, imaginary);
}

}  // namespace weakform
