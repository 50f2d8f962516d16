// Finer meshes. See docs/refinement.md.
//
// Each call is collective, and leaves its mesh as it was. The new mesh is conforming and nested in the old,
// whose tags, fields, seams and curved geometry it has. Its input numbers do not depend on the number of
// ranks. Function::interpolate moves a function to it, or to any later refinement, without a search. A
// submesh is refined as a mesh of its own.
#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Halves every edge, which makes 2, 4 or 8 cells of each.
Mesh refine(const Mesh& mesh);

/// Bisects these cells, by their numbers in this process, and as few others as keep the mesh conforming. Only
/// simplices can be refined in part.
Mesh refine(const Mesh& mesh, std::span<const Index> cells);

/// The same for the cells where a DG0 function is not zero.
Mesh refine(const Mesh& mesh, const Function& marks);

/// The same for the fewest cells that hold this fraction of the sum of a DG0 function's values.
Mesh refine(const Mesh& mesh, const Function& indicator, double fraction);

}  // namespace weakform
