// A sweep applies a small matrix along one axis of a grid. With at least as many points along it as there are
// basis functions, the values at the points determine a polynomial, and so its derivative there. A gradient
// in three dimensions then takes six sweeps: three to the points, and one for each derivative.
#pragma once

#include <map>

#include <weakform/compiler/schedule/blocks.hpp>
#include <weakform/compiler/schedule/grid.hpp>
#include <weakform/compiler/schedule/tables.hpp>

namespace weakform {

/// A function, and for each of some derivatives the local array that is to hold it at all points.
struct FunctionOnGrid {
  ir::Reference dofs;
  ProductBasis basis;
  std::map<Derivative, std::string> arrays = {};
};

/// Declares and sets those arrays, by whichever sweeps take the fewest flops.
ir::Block evaluate_on_grid(const FunctionOnGrid& function, const Grid& grid, Tables& tables, Names& names);

/// The transpose, for a block of a vector. Sets `to` to the one factor of the test function's value that has
/// the effect of all these terms. Their factors are read at point q, and their derivatives are at most first.
ir::Block fold_derivatives(const std::vector<Monomial>& terms, const ir::Reference& to, const Grid& grid,
                           Tables& tables);

/// A table of indices, with an axis for each of the cell's.
std::string declare_function_at(const ProductBasis& basis, int dimension, Tables& tables);

}  // namespace weakform
