// The form language, spelled and meant as in UFL.
#pragma once

#include <numbers>

#include <weakform/compiler/language/expr.hpp>

namespace weakform {

// Terminals (terminals.cpp)

Expr TestFunction(const Space& space);
Expr TrialFunction(const Space& space);
std::vector<Expr> TestFunctions(const Space& space);
std::vector<Expr> TrialFunctions(const Space& space);
/// A form file's coefficient and constant, which have no values.
Expr Coefficient(const Space& space);
Expr AbstractConstant(const Domain& domain, const Shape& shape = {}, bool complex = false);
/// The parts of a function or an argument, or the components of a constant; itself alone if it has none.
std::vector<Expr> split(const Expr& function);
/// Refuses a function that has another number of parts.
std::vector<Expr> split_into(int count, const Expr& function);

/// `auto [u, p] = split<2>(w);`
template <int Count>
std::array<Expr, Count> split(const Expr& function) {
  const std::vector<Expr> parts = split_into(Count, function);
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return std::array{parts[I]...};
  }(std::make_integer_sequence<int, Count>{});
}
template <int Count>
std::array<Expr, Count> TestFunctions(const Space& space) {
  return split<Count>(TestFunction(space));
}
template <int Count>
std::array<Expr, Count> TrialFunctions(const Space& space) {
  return split<Count>(TrialFunction(space));
}

Expr SpatialCoordinate(const Domain& domain);
Expr FacetNormal(const Domain& domain);
Expr CellDiameter(const Domain& domain);
Expr CellVolume(const Domain& domain);
Expr Circumradius(const Domain& domain);
Expr MinCellEdgeLength(const Domain& domain);
Expr MaxCellEdgeLength(const Domain& domain);
Expr FacetArea(const Domain& domain);
Expr MinFacetEdgeLength(const Domain& domain);
Expr MaxFacetEdgeLength(const Domain& domain);
/// On a curve in the plane or a surface in space. It follows the order in which the input listed the
/// vertices.
Expr CellNormal(const Domain& domain);
/// These follow the order in which the mesh stores a cell's vertices.
Expr CellJacobian(const Domain& domain);
Expr JacobianInverse(const Domain& domain);
Expr JacobianDeterminant(const Domain& domain);
Expr FacetJacobian(const Domain& domain);
Expr FacetJacobianInverse(const Domain& domain);
Expr FacetJacobianDeterminant(const Domain& domain);
Expr CellVertices(const Domain& domain);
Expr CellEdgeVectors(const Domain& domain);
Expr FacetEdgeVectors(const Domain& domain);

Expr Identity(int dimension);
Expr zero(const Shape& shape = {});
inline constexpr double pi = std::numbers::pi;

// Arithmetic, functions and conditions (arithmetic.cpp)

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
/// A scalar times anything, or a matrix times a vector or a matrix. Sums over repeated indices.
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator-=(Expr& a, const Expr& b) { return a = a - b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }
inline Expr& operator/=(Expr& a, const Expr& b) { return a = a / b; }
/// Of scalars, except that the square of a tensor is its inner product with itself.
Expr pow(const Expr& base, const Expr& exponent);

/// A function of one or two scalars, or a comparison.
Expr apply(Op op, const Expr& a);
Expr apply(Op op, const Expr& a, const Expr& b);
/// The same on each component of tensors of one shape.
Expr elementwise(Op op, const Expr& a, const Expr& b);
inline Expr elem_mult(const Expr& a, const Expr& b) { return elementwise(Op::multiply, a, b); }
inline Expr elem_div(const Expr& a, const Expr& b) { return elementwise(Op::divide, a, b); }
inline Expr elem_pow(const Expr& a, const Expr& b) { return elementwise(Op::power, a, b); }

/// Of each component.
Expr abs(const Expr& a);
Expr real(const Expr& a);
Expr imag(const Expr& a);
Expr conj(const Expr& a);
inline Expr sign(const Expr& a) { return apply(Op::sign, a); }
inline Expr sqrt(const Expr& a) { return apply(Op::sqrt, a); }
inline Expr exp(const Expr& a) { return apply(Op::exp, a); }
inline Expr ln(const Expr& a) { return apply(Op::ln, a); }
inline Expr erf(const Expr& a) { return apply(Op::erf, a); }
inline Expr sin(const Expr& a) { return apply(Op::sin, a); }
inline Expr cos(const Expr& a) { return apply(Op::cos, a); }
inline Expr tan(const Expr& a) { return apply(Op::tan, a); }
inline Expr asin(const Expr& a) { return apply(Op::asin, a); }
inline Expr acos(const Expr& a) { return apply(Op::acos, a); }
inline Expr atan(const Expr& a) { return apply(Op::atan, a); }
inline Expr sinh(const Expr& a) { return apply(Op::sinh, a); }
inline Expr cosh(const Expr& a) { return apply(Op::cosh, a); }
inline Expr tanh(const Expr& a) { return apply(Op::tanh, a); }
inline Expr atan2(const Expr& y, const Expr& x) { return apply(Op::atan2, y, x); }
/// The order is a number, and for the first two a whole one.
Expr bessel(Op kind, const Expr& order, const Expr& x);
inline Expr bessel_J(const Expr& order, const Expr& x) { return bessel(Op::bessel_j, order, x); }
inline Expr bessel_Y(const Expr& order, const Expr& x) { return bessel(Op::bessel_y, order, x); }
inline Expr bessel_I(const Expr& order, const Expr& x) { return bessel(Op::bessel_i, order, x); }
inline Expr bessel_K(const Expr& order, const Expr& x) { return bessel(Op::bessel_k, order, x); }
inline Expr min_value(const Expr& a, const Expr& b) { return apply(Op::min, a, b); }
inline Expr max_value(const Expr& a, const Expr& b) { return apply(Op::max, a, b); }

inline Expr lt(const Expr& a, const Expr& b) { return apply(Op::less, a, b); }
inline Expr le(const Expr& a, const Expr& b) { return apply(Op::less_equal, a, b); }
inline Expr gt(const Expr& a, const Expr& b) { return lt(b, a); }
inline Expr ge(const Expr& a, const Expr& b) { return le(b, a); }
inline Expr eq(const Expr& a, const Expr& b) { return apply(Op::equal, a, b); }
inline Expr ne(const Expr& a, const Expr& b) { return apply(Op::not_equal, a, b); }
inline Expr operator<(const Expr& a, const Expr& b) { return lt(a, b); }
inline Expr operator<=(const Expr& a, const Expr& b) { return le(a, b); }
inline Expr operator>(const Expr& a, const Expr& b) { return gt(a, b); }
inline Expr operator>=(const Expr& a, const Expr& b) { return ge(a, b); }
Expr And(const Expr& a, const Expr& b);
Expr Or(const Expr& a, const Expr& b);
Expr Not(const Expr& a);
Expr conditional(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// Stacks expressions of one shape along a new first axis.
Expr as_tensor(const std::vector<Expr>& rows);
Expr as_vector(const std::vector<Expr>& components);
Expr as_matrix(const std::vector<std::vector<Expr>>& rows);
/// Turns free indices into axes (indexing.cpp).
Expr as_tensor(const Expr& e, const std::vector<FreeIndex>& indices);
inline Expr as_vector(const Expr& e, FreeIndex i) { return as_tensor(e, {i}); }

// Tensor algebra (algebra.cpp)

/// It conjugates `b`.
Expr inner(const Expr& a, const Expr& b);
Expr dot(const Expr& a, const Expr& b);
/// It conjugates `a`.
Expr outer(const Expr& a, const Expr& b);
Expr cross(const Expr& a, const Expr& b);
Expr perp(const Expr& a);
Expr transpose(const Expr& A);
Expr sym(const Expr& A);
Expr skew(const Expr& A);
Expr dev(const Expr& A);
Expr tr(const Expr& A);
Expr det(const Expr& A);
Expr cofac(const Expr& A);
Expr inv(const Expr& A);
/// The diagonal matrix with a vector's components, or with a matrix's diagonal.
Expr diag(const Expr& a);
Expr diag_vector(const Expr& A);

// Derivatives and restrictions (calculus.cpp)

Expr grad(const Expr& f);
Expr nabla_grad(const Expr& f);
Expr div(const Expr& f);
Expr nabla_div(const Expr& f);
Expr curl(const Expr& f);
/// The normal derivative.
Expr Dn(const Expr& f);
Expr variable(const Expr& e);
/// With respect to a variable, a coefficient, a constant or the coordinates.
Expr diff(const Expr& f, const Expr& variable);
Expr jump(const Expr& f);
Expr jump(const Expr& f, const Expr& normal);
Expr avg(const Expr& f);

// Means (means.cpp)

Expr cell_avg(const Expr& f);
Expr facet_avg(const Expr& f);

}  // namespace weakform
