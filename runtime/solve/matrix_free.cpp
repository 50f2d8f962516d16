#include <weakform/runtime/solve/matrix_free.hpp>

namespace weakform::solver {

MatrixFree::MatrixFree(BilinearForm a, const Operator& product, Conditions bcs, Supports supports,
                       NullSpace null_space)
    : SystemMatrix(std::move(a), std::move(bcs), std::move(supports), product.options(),
                   std::move(null_space)),
      product_(product),
      unconstrained_(product.forms(), {}, product.options()),
      assembled_diagonal_(space()),
      diagonal_(space(), assembled_diagonal_.values(), place()) {}

void MatrixFree::assemble(Change /*change*/, Out row_sizes) {
  if (form().spaces[0] == space()) {
    product_.diagonal(assembled_diagonal_);
    scatter(slip().node_means(diagonal_), slip().dofs(), diagonal_);
  } else {
    set(diagonal_, 0.0);
  }
  // The diagonal may say nothing of a row, as in a constraint. Its product with an irregular vector does.
  Values irregular = scratch().of(0.0);
  perturb(irregular, 1);
  product_.multiply(irregular.array(), row_sizes.array());
  // A second one makes up for the rows in which the first happened to cancel.
  Values second = form().spaces[0] == space() ? scratch().unset() : unset_like(row_sizes);
  set_larger(irregular, irregular, 0.0);
  set(irregular, {2, irregular}, -1.0);
  product_.multiply(irregular.array(), second.array());
  set_larger(row_sizes, row_sizes, second);
  set_larger(row_sizes, {0.5, row_sizes}, diagonal_);

  if (!null_space().empty()) return;
  replace_zeros(diagonal_, row_sizes);
  replace_zeros(diagonal_, 1.0);
}

void MatrixFree::hold(NullSpace& null_space) {
  null_space.add_springs(diagonal_, null_space.anchors(), row_sizes());
  replace_zeros(diagonal_, row_sizes());
}

void MatrixFree::lift(In values, Vector& b) const {
  Values load(b.space(), b.values(), place());
  Values extended = scratch().of(0.0),
         product = form().spaces[0] == space() ? scratch().unset() : unset_like(load);
  impose(values, extended);
  unconstrained_.multiply(extended.array(), product.array());
  add(-1, product, load);
}

void MatrixFree::multiply(In x, Out y) const {
  product_.multiply(x.array(), y.array());
  null_space().pull(x, y);
}

bool MatrixFree::annihilates(In n, Side side) const {
  Values product = unset_like(n);
  if (side == Side::right) {
    product_.multiply(n.array(), product.array());
    return scaled_norm(product) <= cancellation * largest(n);
  }
  // There is no transpose to apply, but n A x vanishes for an irregular x only if n A does.
  Values irregular = zeros_like(n);
  perturb(irregular, 1);
  product_.multiply(irregular.array(), product.array());
  return std::abs(dot(n, product)) <= 1e-3 * cancellation * gross_dot(n, product);
}

}  // namespace weakform::solver
