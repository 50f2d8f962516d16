#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>

namespace weakform {

/// Runs an interpolation kernel over a plan; see Interpolant::Apply.
void interpolate(const Mesh& mesh, const BoundKernel& bound, const InterpolationPlan& plan,
                 Array<double>& out, Backend backend);

/// The same for a kernel that takes each node of a whole space for a cell with one node. It may read `out`.
void interpolate_at_nodes(const FunctionSpace& space, BoundKernel bound, Array<double>& out, Backend backend);

}  // namespace weakform
