#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// Cofactor expansion costs n!.
constexpr int largest_determinant = 6;

/// Sums the last `axes` axes of `a` against the first of `b`.
Expr contract(std::string_view operation, const Expr& a, const Expr& b, int axes) {
  const Shape summed(b.shape().begin(), b.shape().begin() + axes);
  Shape shape(a.shape().begin(), a.shape().end() - axes);
  shape.insert(shape.end(), b.shape().begin() + axes, b.shape().end());
  const std::size_t depth = size_of(summed);
  const std::size_t columns = size_of(b.shape()) / depth;
  return combine(operation, {a, b}, shape, Repeated::refuse, [&](std::span<const Components> x) {
    std::vector<Scalar> result(size_of(shape));
    for (std::size_t c = 0; c < result.size(); ++c) {
      for (std::size_t k = 0; k < depth; ++k)
        result[c] += x[0][c / columns * depth + k] * x[1][k * columns + c % columns];
    }
    return result;
  });
}

int order_of_square(std::string_view operation, const Expr& A) {
  if (A.rank() == 2 && A.shape()[0] == A.shape()[1]) return A.shape()[0];
  throw FormError(operation, " takes a square matrix, not an expression of shape ", describe(A.shape()), ".");
}

/// The matrix whose entry (i, j) is rule(components of A, i, j).
Expr matrix_from(std::string_view operation, const Expr& A, int rows, int columns,
                 const std::function<Scalar(Components, int, int)>& rule) {
  return combine(operation, {A}, {rows, columns}, Repeated::keep, [&](std::span<const Components> x) {
    std::vector<Scalar> result;
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) result.push_back(rule(x[0], i, j));
    }
    return result;
  });
}

Scalar determinant(Components A, int n);

Scalar cofactor(Components A, int n, int row, int column) {
  // Taking the other rows and columns in cyclic order spares a matrix of odd order all signs.
  std::vector<Scalar> minor;
  for (int i = 1; i < n; ++i) {
    for (int j = 1; j < n; ++j) minor.push_back(A[(row + i) % n * n + (column + j) % n]);
  }
  return (n % 2 == 1 || (row + column) % 2 == 0 ? 1.0 : -1.0) * determinant(minor, n - 1);
}

Scalar determinant(Components A, int n) {
  if (n > largest_determinant) {
    throw FormError("det, cofac and inv take matrices of up to ", largest_determinant, " rows, not ", n, ".");
  }
  Scalar sum = n == 0 ? 1.0 : 0.0;
  for (int j = 0; j < n; ++j) sum += A[j] * cofactor(A, n, 0, j);
  return sum;
}

}  // namespace

Expr inner(const Expr& a, const Expr& b) {
  if (a.shape() != b.shape()) {
    throw FormError("inner needs operands of one shape, but has ", describe(a.shape()), " and ",
                    describe(b.shape()), ". Check for a missing grad, or use dot to contract one axis.");
  }
  return a.rank() == 0 ? a * conj(b) : contract("inner", a, conj(b), a.rank());
}

Expr dot(const Expr& a, const Expr& b) {
  if (a.rank() == 0 && b.rank() == 0) return a * b;
  if (a.rank() == 0 || b.rank() == 0 || a.shape().back() != b.shape().front()) {
    throw FormError(
        "dot sums the last axis of its first operand against the first axis of its second, but their "
        "shapes are ",
        describe(a.shape()), " and ", describe(b.shape()), ".",
        a.rank() == 0 || b.rank() == 0 ? " Multiply by a scalar with *." : "");
  }
  return contract("dot", a, b, 1);
}

Expr outer(const Expr& a, const Expr& b) {
  return a.rank() == 0 || b.rank() == 0 ? conj(a) * b : contract("outer", conj(a), b, 0);
}

Expr cross(const Expr& a, const Expr& b) {
  if (a.shape() != Shape{3} || b.shape() != Shape{3}) {
    throw FormError("cross takes two vectors of 3 components, not shapes ", describe(a.shape()), " and ",
                    describe(b.shape()), ". In two dimensions, write dot(perp(a), b).");
  }
  const Expr product = contract("cross", a, b, 0);
  return as_vector(
      {product(1, 2) - product(2, 1), product(2, 0) - product(0, 2), product(0, 1) - product(1, 0)});
}

Expr perp(const Expr& a) {
  if (a.shape() != Shape{2})
    throw FormError("perp takes a vector of 2 components, not shape ", describe(a.shape()), ".");
  return as_vector({-a[1], a[0]});
}

Expr transpose(const Expr& A) {
  if (A.rank() == 0) return A;
  if (A.rank() != 2)
    throw FormError("transpose takes a matrix, not an expression of shape ", describe(A.shape()), ".");
  const int columns = A.shape()[1];
  return matrix_from("transpose", A, columns, A.shape()[0],
                     [&](Components a, int i, int j) { return a[j * columns + i]; });
}

Expr Expr::T() const { return transpose(*this); }

Expr sym(const Expr& A) {
  order_of_square("sym", A);
  return (A + A.T()) / 2;
}

Expr skew(const Expr& A) {
  order_of_square("skew", A);
  return (A - A.T()) / 2;
}

Expr dev(const Expr& A) {
  const int n = order_of_square("dev", A);
  return A - (1.0 / n) * tr(A) * Identity(n);
}

Expr tr(const Expr& A) {
  order_of_square("tr", A);
  const FreeIndex i;
  return A(i, i);
}

Expr det(const Expr& A) {
  if (A.rank() == 0) return A;
  const int n = order_of_square("det", A);
  return matrix_from("det", A, 1, 1, [&](Components a, int, int) { return determinant(a, n); })(0, 0);
}

Expr cofac(const Expr& A) {
  const int n = order_of_square("cofac", A);
  return matrix_from("cofac", A, n, n, [&](Components a, int i, int j) { return cofactor(a, n, i, j); });
}

Expr inv(const Expr& A) {
  if (A.rank() == 0) return 1 / A;
  const int n = order_of_square("inv", A);
  return matrix_from("inv", A, n, n, [&](Components a, int i, int j) {
    const Scalar denominator = determinant(a, n);
    if (denominator.is(0)) throw FormError("this matrix is singular, so it has no inverse.");
    return cofactor(a, n, j, i) * (1.0 / denominator);
  });
}

Expr diag(const Expr& a) {
  if (a.rank() != 1) return diag(diag_vector(a));
  const int n = a.shape()[0];
  return matrix_from("diag", a, n, n, [](Components x, int i, int j) { return i == j ? x[i] : 0.0; });
}

Expr diag_vector(const Expr& A) {
  const int n = order_of_square("diag", A);
  return matrix_from("diag", A, 1, n, [&](Components a, int, int j) { return a[j * n + j]; })[0];
}

}  // namespace weakform
