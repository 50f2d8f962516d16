// The one differentiator behind grad, diff, derivative and the pull-back.
#pragma once

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

/// Applies the chain rule. `of_leaf` gives the derivative of each terminal, and is asked about each variable,
/// where no answer means that of its value. A branch that is not taken is never multiplied, not even by zero.
Rewriter differentiator(std::function<std::optional<Scalar>(const Scalar& leaf)> of_leaf);

/// Along an axis of physical space. Expects terminals that are not pulled back.
Rewriter spatial_derivative(int axis);

/// With respect to one variable or terminal, with all else held fixed.
Rewriter partial_derivative(const Scalar& leaf);

/// Removes what only `diff` and `replace` need: the labels of variables, and the derivatives of constants.
Rewriter settler();

/// Has everything that varies read at one point.
Rewriter pinning(const Pin& pin);

/// Marks every terminal that can differ between the sides of a facet. Refuses one that is marked already.
Rewriter restriction(Side side);

}  // namespace weakform
