// Sums over a grid of points, taken one axis at a time. In three dimensions and at degree p, a vector then
// costs p^4 operations in place of p^6, and a matrix p^7 in place of p^9.
#pragma once

#include <weakform/compiler/schedule/sweeps.hpp>

namespace weakform {

/// Infinite if an argument's basis is no product.
double sum_factorised_flops(const std::vector<Monomial>& monomials, const Grid& grid, bool symmetric);

/// Adds a block to the kernel's rows. The terms' factors are the code that reads them at point q.
void sum_factorise(TensorBlock block, const Grid& grid, Tables& tables, Names& names, ir::Kernel& kernel);

}  // namespace weakform
