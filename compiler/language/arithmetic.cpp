#include <algorithm>
#include <cmath>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

using Operands = std::span<const Components>;

/// The number 0 fits any shape and any indices, so that a sum can start from it.
bool is_plain_zero(const Expr& e) {
  return e.rank() == 0 && e.free_indices().empty() && e.scalars()[0].is(0);
}

/// The shape that these operands share.
Shape common_shape(std::string_view operation, const std::vector<Expr>& operands) {
  const auto first = std::ranges::find_if_not(operands, is_plain_zero);
  if (first == operands.end()) return {};
  for (const Expr& other : operands) {
    if (is_plain_zero(other)) continue;
    if (other.shape() != first->shape()) {
      throw FormError(operation, " needs operands of one shape, but has ", describe(first->shape()), " and ",
                      describe(other.shape()), ". Index one, or contract it with dot or inner.");
    }
    if (other.free_indices() != first->free_indices()) {
      throw FormError("the operands of ", operation,
                      " have different free indices. Each must leave the same ones free.");
    }
  }
  return first->shape();
}

/// Component c of a tensor, or a scalar whatever c is.
const Scalar& component(Components tensor, std::size_t c) { return tensor[tensor.size() == 1 ? 0 : c]; }

Expr by_component(Op op, const Expr& a, const Expr& b, const Shape& shape, Repeated repeated) {
  return combine(name_of(op), {a, b}, shape, repeated, [&](Operands x) {
    std::vector<Scalar> result(size_of(shape));
    for (std::size_t c = 0; c < result.size(); ++c) {
      result[c] = Scalar::apply(op, component(x[0], c), component(x[1], c));
    }
    return result;
  });
}

void require_scalar(Op op, const Expr& e) {
  if (e.rank() == 0) return;
  throw FormError(is_condition(op) ? "a comparison" : name_of(op),
                  " takes scalars, not an expression of shape ", describe(e.shape()),
                  ". Index it, or contract it with dot or inner.");
}

Expr each_component(Op op, const Expr& a) {
  return combine(name_of(op), {a}, a.shape(), Repeated::keep, [&](Operands x) {
    std::vector<Scalar> result;
    for (const Scalar& s : x[0]) result.push_back(Scalar::apply(op, s));
    return result;
  });
}

/// A condition as an ordinary scalar, which `combine` accepts.
Expr truth_of(std::string_view operation, const Expr& e) {
  if (!e.is_condition()) {
    throw FormError(operation,
                    " needs a condition made with lt, le, gt, ge, eq or ne. Note that == and != between "
                    "expressions do not make one.");
  }
  return {{}, {e.scalars().begin(), e.scalars().end()}, e.context(), e.free_indices()};
}

}  // namespace

Expr operator+(const Expr& a, const Expr& b) {
  return by_component(Op::add, a, b, common_shape("a sum", {a, b}), Repeated::keep);
}

Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
Expr operator-(const Expr& a) { return -1.0 * a; }

Expr operator*(const Expr& a, const Expr& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    return by_component(Op::multiply, a, b, a.rank() == 0 ? b.shape() : a.shape(), Repeated::sum);
  }
  if (a.rank() != 2 || b.rank() > 2 || a.shape()[1] != b.shape()[0]) {
    throw FormError(
        "* cannot multiply shapes ", describe(a.shape()), " and ", describe(b.shape()),
        ". It takes a scalar, or a matrix and then a matching vector or matrix; otherwise use dot, "
        "inner or outer.");
  }
  return dot(a, b);
}

Expr operator/(const Expr& a, const Expr& b) {
  if (b.rank() != 0) {
    throw FormError("cannot divide by an expression of shape ", describe(b.shape()),
                    ". Use inv for a matrix, or "
                    "elem_div to divide component by component.");
  }
  if (is_plain_zero(b)) throw FormError("this divides by zero.");
  return by_component(Op::divide, a, b, a.shape(), Repeated::sum);
}

Expr pow(const Expr& base, const Expr& exponent) {
  if (base.rank() > 0 && exponent.rank() == 0 && exponent.scalars()[0].is(2)) return inner(base, base);
  return apply(Op::power, base, exponent);
}

Expr apply(Op op, const Expr& a) {
  require_scalar(op, a);
  return each_component(op, a);
}

Expr apply(Op op, const Expr& a, const Expr& b) {
  require_scalar(op, a);
  require_scalar(op, b);
  const Expr result = by_component(op, a, b, {}, Repeated::keep);
  return is_condition(op) ? result.as_condition() : result;
}

Expr elementwise(Op op, const Expr& a, const Expr& b) {
  return by_component(op, a, b, common_shape("an operation by components", {a, b}), Repeated::keep);
}

Expr abs(const Expr& a) { return each_component(Op::abs, a); }

Expr real(const Expr& a) { return a.is_complex() ? a.map(&Scalar::real) : a; }
Expr imag(const Expr& a) { return a.map(&Scalar::imaginary); }
Expr conj(const Expr& a) { return a.is_complex() ? a.map(&Scalar::conjugate) : a; }

Expr bessel(Op kind, const Expr& order, const Expr& x) {
  constexpr double highest_order = 100;
  const Scalar& nu = order.scalars()[0];
  const bool whole = kind == Op::bessel_j || kind == Op::bessel_y;
  if (!nu.is_number() || std::abs(nu.value()) > highest_order ||
      (whole && nu.value() != std::round(nu.value())))
    throw FormError("the order of ", name_of(kind), " must be a plain ", whole ? "whole " : "",
                    "number of at most ", highest_order, ".");
  return apply(kind, order, x);
}

Expr And(const Expr& a, const Expr& b) { return apply(Op::both, truth_of("And", a), truth_of("And", b)); }
Expr Or(const Expr& a, const Expr& b) { return apply(Op::either, truth_of("Or", a), truth_of("Or", b)); }
Expr Not(const Expr& a) { return apply(Op::negation, truth_of("Not", a)).as_condition(); }

Expr conditional(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const Shape shape = common_shape("conditional", {if_true, if_false});
  const std::vector operands{truth_of("conditional", condition), if_true, if_false};
  return combine("a branch of conditional", operands, shape, Repeated::keep, [&](Operands x) {
    std::vector<Scalar> result(size_of(shape));
    for (std::size_t c = 0; c < result.size(); ++c) {
      result[c] = Scalar::select(x[0][0], component(x[1], c), component(x[2], c));
    }
    return result;
  });
}

Expr as_tensor(const std::vector<Expr>& rows) {
  if (rows.empty()) throw FormError("a tensor needs at least one component.");
  Shape shape = common_shape("as_tensor", rows);
  const int row_size = size_of(shape);
  shape.insert(shape.begin(), static_cast<int>(rows.size()));
  return combine("as_tensor", rows, shape, Repeated::keep, [&](Operands x) {
    std::vector<Scalar> result;
    for (const Components row : x) {
      for (int c = 0; c < row_size; ++c) result.push_back(component(row, c));
    }
    return result;
  });
}

Expr as_vector(const std::vector<Expr>& components) { return as_tensor(components); }

Expr as_matrix(const std::vector<std::vector<Expr>>& rows) {
  std::vector<Expr> vectors;
  std::ranges::transform(rows, std::back_inserter(vectors), [](const auto& row) { return as_tensor(row); });
  return as_tensor(vectors);
}

}  // namespace weakform
