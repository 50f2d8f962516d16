// The direct method for a matrix that couples no two cells, such as the mass matrix of a DG space.
#pragma once

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// Gauss and Jordan's method, with pivoting by rows. `block` is used up. False if it is singular.
bool invert_block(std::span<double> block, std::span<double> inverse, Offset n);

/// Whether each dof belongs to one cell, and no integral joins two.
bool is_cellwise(const CompiledForm& a);

/// Inverts each cell's block on the host, and multiplies by the inverse where the forms are assembled.
std::unique_ptr<Method> make_cellwise(const AssembledMatrix& system);

}  // namespace weakform::solver
