#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

const Domain& domain_of(std::string_view operation, const Expr& f) {
  if (const SymbolPtr& located = f.context().located) return located->domain.value();
  throw FormError(
      operation, " cannot tell the dimension of space from plain numbers, or from constants without a mesh. ",
      "Write Constant(mesh, value).");
}

/// Appends axes of this shape to `f`, holding its image under each differentiator.
Expr derivatives_of(std::string_view operation, const Expr& f, const Shape& axes,
                    std::vector<Rewriter> along) {
  Shape shape = f.shape();
  shape.insert(shape.end(), axes.begin(), axes.end());
  return combine(operation, {f}, shape, Repeated::keep, [&](std::span<const Components> x) {
    std::vector<Scalar> result;
    for (const Scalar& component : x[0]) {
      for (Rewriter& derivative : along) result.push_back(derivative(component));
    }
    return result;
  });
}

void require_spatial_axis(std::string_view operation, const Expr& f, bool last) {
  const int gdim = domain_of(operation, f).gdim();
  if (f.rank() > 0 && (last ? f.shape().back() : f.shape().front()) == gdim) return;
  throw FormError(operation, " takes a vector or tensor whose ", last ? "last" : "first", " axis has ", gdim,
                  " components, not an expression of shape ", describe(f.shape()), ".",
                  f.rank() == 0 ? " For the Laplacian, write div(grad(f))." : "");
}

}  // namespace

Expr grad(const Expr& f) {
  const int gdim = domain_of("grad", f).gdim();
  std::vector<Rewriter> along;
  along.reserve(gdim);
  for (int axis = 0; axis < gdim; ++axis) along.push_back(spatial_derivative(axis));
  return derivatives_of("grad", f, {gdim}, std::move(along));
}

Expr Expr::dx(const Subscript& axis) const { return grad(*this)(Ellipsis{}, axis); }

Expr nabla_grad(const Expr& f) {
  const FreeIndex i;
  return as_tensor(f.dx(i), {i});
}

Expr div(const Expr& f) {
  require_spatial_axis("div", f, true);
  const FreeIndex i;
  return f(Ellipsis{}, i).dx(i);
}

Expr nabla_div(const Expr& f) {
  require_spatial_axis("nabla_div", f, false);
  const FreeIndex i;
  return f[i].dx(i);
}

Expr curl(const Expr& f) {
  const Expr g = grad(f);
  if (g.shape() == Shape{2}) return as_vector({g[1], -g[0]});
  if (g.shape() == Shape{2, 2}) return g(1, 0) - g(0, 1);
  if (g.shape() == Shape{3, 3}) return as_vector({g(2, 1) - g(1, 2), g(0, 2) - g(2, 0), g(1, 0) - g(0, 1)});
  throw FormError("curl takes a scalar or a vector in two dimensions, or a vector in three, not shape ",
                  describe(f.shape()), " in ", g.shape().back(), ".");
}

Expr Dn(const Expr& f) { return dot(grad(f), FacetNormal(domain_of("Dn", f))); }

Expr variable(const Expr& e) {
  if (!e.free_indices().empty() || e.is_condition()) {
    throw FormError(
        "a variable cannot be a condition or have free indices. Close its indices with as_tensor.");
  }
  return e.map(Scalar::variable);
}

Expr diff(const Expr& f, const Expr& variable) {
  std::vector<Rewriter> along;
  for (const Scalar& value : variable.scalars()) {
    // Where a complex derivative exists, it is that along the real axis.
    const Scalar component = value.real();
    const Terminal* terminal = component.terminal();
    const bool plain = terminal && *terminal == terminal->plain();
    const Kind kind = plain ? terminal->symbol->kind : Kind::lanes;
    const bool labelled = component.op() == Op::variable;
    if (!variable.free_indices().empty() ||
        !(labelled || kind == Kind::coefficient || kind == Kind::constant || kind == Kind::coordinate)) {
      throw FormError(
          "diff differentiates with respect to a variable, a coefficient, a constant or the coordinates. "
          "Write F = variable(...), and build the expression from that F.");
    }
    along.push_back(kind == Kind::coordinate ? spatial_derivative(terminal->component)
                                             : partial_derivative(component));
  }
  return derivatives_of("diff", f, variable.shape(), std::move(along));
}

Expr Expr::operator()(std::string_view side) const {
  if (side != "+" && side != "-") throw FormError("a side of a facet is \"+\" or \"-\", not \"", side, "\".");
  return map(restriction(side == "+" ? Side::plus : Side::minus));
}

Expr jump(const Expr& f) { return f("+") - f("-"); }

Expr jump(const Expr& f, const Expr& normal) {
  const Expr flux = f.rank() == 0 ? f * normal : dot(f, normal);
  return flux("+") + flux("-");
}

Expr avg(const Expr& f) { return 0.5 * (f("+") + f("-")); }

}  // namespace weakform
