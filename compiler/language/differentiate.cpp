#include <weakform/compiler/language/differentiate.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <weakform/compiler/language/factors.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

Scalar call(Op op, const Scalar& a) { return Scalar::apply(op, a); }
Scalar is_zero(const Scalar& a) { return Scalar::apply(Op::equal, a, 0.0); }
Scalar is_below(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::less, a, b); }
Scalar both(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::both, a, b); }

/// Where the condition holds, all derivatives of the result are zero too.
Scalar zero_where(const Scalar& condition, const Scalar& value) {
  return Scalar::select(condition, 0.0, value);
}

/// slope * change. Where a conditional makes the change zero, the slope may well be infinite: sqrt(max(x,
/// 0)).
Scalar chain(const Scalar& slope, const Scalar& change) {
  if (change.op() != Op::select || !(change[1].is(0) || change[2].is(0))) return slope * change;
  return Scalar::select(change[0], slope * change[1], slope * change[2]);
}

/// Like `abs`, a length has the slope 0 at its kink, which makes the derivative of |g| g right. That 0 is
/// written sqrt(-x), so that a second derivative there is NaN, and not a wrong number.
Scalar slope_of_root(const Scalar& root) {
  const Scalar& x = root[0];
  return is_magnitude(x) ? Scalar::select(is_zero(x), call(Op::sqrt, -x), 0.5 / root) : 0.5 / root;
}

/// The derivative of f = op(x) with respect to x.
Scalar slope_of(const Scalar& f) {
  const Scalar& x = f[0];
  switch (f.op()) {
    case Op::abs: return call(Op::sign, x);
    case Op::sign: return 0.0;
    case Op::sqrt: return slope_of_root(f);
    case Op::exp: return f;
    case Op::ln: return 1.0 / x;
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * call(Op::exp, -(x * x));
    case Op::sin: return call(Op::cos, x);
    case Op::cos: return -call(Op::sin, x);
    case Op::tan: return 1.0 + f * f;
    case Op::asin: return 1.0 / call(Op::sqrt, 1.0 - x * x);
    case Op::acos: return -1.0 / call(Op::sqrt, 1.0 - x * x);
    case Op::atan: return 1.0 / (1.0 + x * x);
    case Op::sinh: return call(Op::cosh, x);
    case Op::cosh: return call(Op::sinh, x);
    case Op::tanh: return 1.0 - f * f;
    default: internal_error(concat("no derivative of ", name_of(f.op())));
  }
}

Scalar slope_of_bessel(const Scalar& f) {
  const Scalar below = Scalar::apply(f.op(), f[0] - 1.0, f[1]),
               above = Scalar::apply(f.op(), f[0] + 1.0, f[1]);
  if (f.op() == Op::bessel_i) return 0.5 * (below + above);
  return f.op() == Op::bessel_k ? -0.5 * (below + above) : 0.5 * (below - above);
}

/// The exponents for which a power's slope is 0 where its base is, though the formula may give 0 times
/// infinity. Those of a magnitude have a cusp there, or are derivatives of a higher power.
Scalar is_flat_at_zero(const Scalar& base, const Scalar& exponent) {
  if (!is_magnitude(base)) return is_zero(exponent);
  if (exponent.is_number()) return 1.0;
  return both(Scalar::apply(Op::less_equal, 0.0, exponent), is_below(exponent, 1.0));
}

Scalar slope_in_base(const Scalar& power) {
  const Scalar& base = power[0];
  const Scalar& exponent = power[1];
  // Dividing saves a second power, but gives 0/0 at zero, where only a negative power has no value anyway.
  if (exponent.is_number() && exponent.value() < 0) return exponent * (power * (1.0 / base));
  return zero_where(both(is_flat_at_zero(base, exponent), is_zero(base)),
                    exponent * Scalar::apply(Op::power, base, exponent - 1.0));
}

Scalar slope_in_exponent(const Scalar& power) {
  return zero_where(both(is_below(0.0, power[1]), is_zero(power[0])), power * call(Op::ln, power[0]));
}

/// The change of a power's base, where a factor |x| has the slope 1 at zero and not 0. That gives the
/// derivatives from one side, which are the true ones if those exist, as the second of |x|^2 does.
Scalar one_sided(const Scalar& base, const Scalar& change) {
  const Scalar* magnitude = find_factor(base, [](const Scalar& s) { return s.op() == Op::abs; });
  if (!magnitude) return change;
  const Scalar& x = (*magnitude)[0];
  const Scalar sign = call(Op::sign, x);
  return Rewriter([&](const Scalar& node, std::span<const Scalar> operands) {
    return node == sign ? Scalar::select(is_zero(x), 1.0, sign) : node.with(operands);
  })(change);
}

/// A term of the product rule. In sqrt(s) s, as odd powers of a root are written, it vanishes with s.
Scalar changed_times(const Scalar& factor, const Scalar& change, const Scalar& other) {
  const Scalar* root =
      find_factor(factor, [&](const Scalar& s) { return s.op() == Op::sqrt && has_factor(other, s[0]); });
  return root ? zero_where(is_zero((*root)[0]), change * other) : change * other;
}

/// The derivative of f, given those of its operands.
Scalar by_chain_rule(const Scalar& f, std::span<const Scalar> d) {
  if (is_condition(f.op()) || std::ranges::all_of(d, [](const Scalar& s) { return s.is(0); })) return 0.0;
  switch (f.op()) {
    case Op::variable: return d[0];
    case Op::complex: return Scalar::complex(d[0], d[1]);
    case Op::add: return d[0] + d[1];
    case Op::multiply: return changed_times(f[0], d[0], f[1]) + changed_times(f[1], d[1], f[0]);
    case Op::divide: return (d[0] - f * d[1]) * (1.0 / f[1]);
    case Op::power: return chain(slope_in_base(f), one_sided(f[0], d[0])) + chain(slope_in_exponent(f), d[1]);
    case Op::min: return Scalar::select(is_below(f[0], f[1]), d[0], d[1]);
    case Op::max: return Scalar::select(is_below(f[1], f[0]), d[0], d[1]);
    case Op::atan2: return (f[1] * d[0] - f[0] * d[1]) / (f[0] * f[0] + f[1] * f[1]);
    case Op::bessel_j:
    case Op::bessel_y:
    case Op::bessel_i:
    case Op::bessel_k: return chain(slope_of_bessel(f), d[1]);
    case Op::select: return Scalar::select(f[0], d[1], d[2]);
    default: return chain(slope_of(f), d[0]);
  }
}

}  // namespace

Rewriter differentiator(std::function<std::optional<Scalar>(const Scalar& leaf)> of_leaf) {
  return Rewriter([of_leaf = std::move(of_leaf)](const Scalar& node, std::span<const Scalar> operands) {
    if (node.op() == Op::terminal || node.op() == Op::variable) {
      if (auto given = of_leaf(node)) return *std::move(given);
    }
    return by_chain_rule(node, operands);
  });
}

Rewriter spatial_derivative(int axis) {
  return differentiator([axis](const Scalar& leaf) -> std::optional<Scalar> {
    if (!leaf.terminal()) return std::nullopt;
    Terminal terminal = *leaf.terminal();
    const Symbol& symbol = *terminal.symbol;
    if (terminal.pin) return 0.0;
    // `replace` may yet put a function in the place of a constant, on a mesh where the order matters.
    if (symbol.kind == Kind::constant && !symbol.domain) {
      terminal.sequence.push_back(axis);
      ++terminal.derivative[axis];
      return terminal;
    }
    const Domain& domain = domain_of(terminal);
    // On a manifold, the gradient of x is the projection onto the tangent space.
    if (symbol.kind == Kind::coordinate && domain.gdim() == domain.tdim())
      return terminal.component == axis ? 1.0 : 0.0;
    const bool varies = symbol.element || symbol.kind == Kind::constant ||
                        (follows_jacobian(symbol.kind) && !domain.affine());
    if (!varies) return 0.0;
    if (domain.gdim() > domain.tdim() && !domain.affine()) terminal.sequence.push_back(axis);
    ++terminal.derivative[axis];
    return terminal;
  });
}

Rewriter partial_derivative(const Scalar& leaf) {
  return differentiator([leaf](const Scalar& other) -> std::optional<Scalar> {
    // Restriction and `replace` change what a variable holds, but keep its label.
    if (other.op() == Op::variable) {
      return leaf.op() == Op::variable && leaf.value() == other.value() ? std::optional<Scalar>(1.0)
                                                                        : std::nullopt;
    }
    Terminal unrestricted = *other.terminal();
    unrestricted.side = Side::none;
    unrestricted.pin.reset();
    return leaf == Scalar(unrestricted) ? 1.0 : 0.0;
  });
}

Rewriter settler() {
  return Rewriter([](const Scalar& node, std::span<const Scalar> operands) -> Scalar {
    if (node.op() == Op::variable) return operands[0];
    const Terminal* terminal = node.terminal();
    if (terminal && terminal->symbol->kind == Kind::constant && terminal->order() > 0) return 0.0;
    if (terminal && terminal->symbol->kind == Kind::constant) return terminal->plain();
    return node.with(operands);
  });
}

Rewriter pinning(const Pin& pin) {
  return rewrite_terminals([pin](Terminal terminal) -> Scalar {
    const Symbol& symbol = *terminal.symbol;
    const bool varies = symbol.element || symbol.kind == Kind::constant || follows_jacobian(symbol.kind);
    if (varies && !terminal.pin) terminal.pin = pin;
    return terminal;
  });
}

Rewriter restriction(Side side) {
  return rewrite_terminals([side](Terminal terminal) -> Scalar {
    if (terminal.symbol->kind == Kind::constant) return terminal;
    if (terminal.side != Side::none) {
      throw FormError(describe(*terminal.symbol),
                      " is restricted twice. Apply only one of (\"+\"), (\"-\"), jump and avg to it.");
    }
    terminal.side = side;
    return terminal;
  });
}

}  // namespace weakform
