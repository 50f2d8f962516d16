#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>

namespace weakform {

/// Runs an interpolation kernel over a plan; see Interpolant::Apply.
void interpolate(const Mesh& mesh, const BoundKernel& bound, const InterpolationPlan& plan,
                 Array<double>& out, Backend backend);

/// The same for a kernel that takes each node of a whole space for a cell with one node. It may read `out`.
void interpolate_at_nodes(const FunctionSpace& space, BoundKernel bound, Array<double>& out, Backend backend);

/// Gives the kernel tables by the mesh's cells for these fields of its coefficients, which may live on other
/// submeshes. Returns the cells on which all are defined.
std::vector<bool> read_across_meshes(const Mesh& mesh, std::span<const FieldUses> uses, BoundKernel& bound);

/// Collective. The plan without its other cells. If it needs one for a dof below `owned`, that is a
/// FormError.
InterpolationPlan within(const InterpolationPlan& plan, const std::vector<bool>& cells, Index owned,
                         const Ranks& ranks);

}  // namespace weakform
