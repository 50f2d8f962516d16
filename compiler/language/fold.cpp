// What each operation means on numbers, and the simplifications made as a node is built.
#include <cmath>

#include <weakform/compiler/language/complex.hpp>
#include <weakform/compiler/language/factors.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/kernel/bessel.hpp>

namespace weakform {
namespace {

/// Whole powers up to this become products, which are faster than `pow`, and about as exact.
constexpr double largest_expanded_power = 64;

struct Multiple {
  double factor;
  Scalar of;
};

Multiple as_multiple(const Scalar& s) {
  return s.is_multiple() ? Multiple{s[0].value(), s[1]} : Multiple{1, s};
}

std::optional<Scalar> fold_sum(const Scalar& a, const Scalar& b) {
  if (a.is(0)) return b;
  if (b.is(0)) return a;
  const Multiple left = as_multiple(a);
  const Multiple right = as_multiple(b);
  if (left.of == right.of) return (left.factor + right.factor) * left.of;
  return std::nullopt;
}

/// |x| |x| and sqrt(s) sqrt(s) are smooth at zero, which the chain rule could not tell.
std::optional<Scalar> fold_shared_root(const Scalar& a, const Scalar& b) {
  const Scalar* root = find_factor(
      a, [&](const Scalar& s) { return (s.op() == Op::abs || s.op() == Op::sqrt) && has_factor(b, s); });
  if (!root) return std::nullopt;
  const Scalar& x = (*root)[0];
  return without_factor(a, *root) * without_factor(b, *root) * (root->op() == Op::abs ? x * x : x);
}

std::optional<Scalar> fold_product(const Scalar& a, const Scalar& b) {
  if (b.is_number()) return b * a;
  if (a.is(0)) return a;
  if (a.is(1)) return b;
  if (a.is_number()) return b.is_multiple() ? std::optional(a.value() * b[0].value() * b[1]) : std::nullopt;
  // Signs move outwards, where a subtraction absorbs them.
  if (a.is_negation()) return -(a[1] * b);
  if (b.is_negation()) return -(a * b[1]);
  return fold_shared_root(a, b);
}

std::optional<Scalar> fold_quotient(const Scalar& a, const Scalar& b) {
  if (a.is(0)) return a;
  int exponent = 0;
  const bool exact_reciprocal = b.is_number() && std::abs(std::frexp(b.value(), &exponent)) == 0.5;
  if (exact_reciprocal) return (1 / b.value()) * a;
  return std::nullopt;
}

/// A length has a kink at zero and its square has none, so a power of one is written as a power of the other.
std::optional<Scalar> fold_power_of_length(const Scalar& base, const Scalar& exponent) {
  const Scalar* length =
      find_factor(base, [](const Scalar& s) { return s.op() == Op::sqrt && is_magnitude(s[0]); });
  if (!length) return std::nullopt;
  const Scalar scale = without_factor(base, *length);
  const Scalar sign =
      Scalar::select(Scalar::apply(Op::less, scale, 0.0), Scalar::apply(Op::power, -1.0, exponent), 1.0);
  return sign * Scalar::apply(Op::power, scale * scale * (*length)[0], 0.5 * exponent);
}

std::optional<Scalar> fold_power(const Scalar& base, const Scalar& exponent) {
  if (exponent.is(0.5)) return Scalar::apply(Op::sqrt, base);
  const double n = exponent.value();
  if (!exponent.is_number() || n != std::round(n) || std::abs(n) > largest_expanded_power)
    return fold_power_of_length(base, exponent);
  Scalar product = 1.0;
  Scalar square = base;
  for (int bits = static_cast<int>(std::abs(n)); bits > 0; bits /= 2, square = square * square) {
    if (bits % 2 == 1) product = product * square;
  }
  return n < 0 ? 1.0 / product : product;
}

std::optional<Scalar> fold(Op op, const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number()) return evaluate(op, a.value(), b.value());
  switch (op) {
    case Op::add: return fold_sum(a, b);
    case Op::multiply: return fold_product(a, b);
    case Op::divide: return fold_quotient(a, b);
    case Op::power: return fold_power(a, b);
    case Op::both:
    case Op::either:
      if (b.is_number()) return fold(op, b, a);
      if (a.is_number()) return a.is(op == Op::both ? 1 : 0) ? b : a;
      return std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

Scalar Scalar::apply(Op op, const Scalar& a) {
  if (a.is_number()) return evaluate(op, a.value());
  if (a.is_complex()) return by_parts(op, a);
  const bool even = op == Op::abs || op == Op::cos || op == Op::cosh;
  return Scalar(op, {even && a.op() == Op::abs ? a[0] : a});
}

Scalar Scalar::apply(Op op, const Scalar& a, const Scalar& b) {
  if (a.is_complex() || b.is_complex()) return by_parts(op, a, b);
  auto folded = fold(op, a, b);
  return folded ? *std::move(folded) : Scalar(op, {a, b});
}

Scalar Scalar::select(const Scalar& condition, const Scalar& if_true, const Scalar& if_false) {
  if (condition.is(0)) return if_false;
  if (condition.is_number() || if_true == if_false) return if_true;
  if (if_true.is_complex() || if_false.is_complex())
    return complex(select(condition, if_true.real(), if_false.real()),
                   select(condition, if_true.imaginary(), if_false.imaginary()));
  return Scalar(Op::select, {condition, if_true, if_false});
}

double evaluate(Op op, double a, double b) {
  switch (op) {
    case Op::variable: return a;
    case Op::add: return a + b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::min: return std::isnan(a) || a < b ? a : b;
    case Op::max: return std::isnan(a) || a > b ? a : b;
    case Op::atan2: return std::atan2(a, b);
    case Op::bessel_j: return kernel::bessel_J(a, b);
    case Op::bessel_y: return kernel::bessel_Y(a, b);
    case Op::bessel_i: return kernel::bessel_I(a, b);
    case Op::bessel_k: return kernel::bessel_K(a, b);
    case Op::abs: return std::abs(a);
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::ln: return std::log(a);
    case Op::erf: return std::erf(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::not_equal: return a != b ? 1 : 0;
    case Op::both: return a != 0 && b != 0 ? 1 : 0;
    case Op::either: return a != 0 || b != 0 ? 1 : 0;
    case Op::negation: return a == 0 ? 1 : 0;
    default: internal_error(concat(name_of(op), " is not an operation on numbers"));
  }
}

std::string_view name_of(Op op) {
  constexpr std::array<std::string_view, static_cast<int>(Op::complex) + 1> names{
      "number",      "terminal", "variable", "+",        "*",        "/",      "pow",  "min_value",
      "max_value",   "atan2",    "abs",      "sign",     "sqrt",     "exp",    "ln",   "erf",
      "sin",         "cos",      "tan",      "asin",     "acos",     "atan",   "sinh", "cosh",
      "tanh",        "<",        "<=",       "==",       "!=",       "&&",     "||",   "!",
      "conditional", "bessel_J", "bessel_Y", "bessel_I", "bessel_K", "complex"};
  return names.at(static_cast<int>(op));
}

}  // namespace weakform
