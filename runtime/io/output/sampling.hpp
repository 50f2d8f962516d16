// Meshes and functions as the Lagrange cells and point values that a viewer understands. Collective.
#pragma once

#include <weakform/runtime/io/output/sampled_grid.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// The mesh in its input's order, with the lowest numbered tag of each cell (or 0) as "cell_tag".
SampledGrid sample(const Mesh& mesh);

/// Functions, on cells of the highest degree among them and the geometry. Cells share their
/// points unless a function jumps between them; one that is constant on each cell becomes cell data.
///
/// Those on several submeshes of cells share the grid of their root, and each submesh of facets has its own.
/// Every grid has every array, with NaN where its function is not defined.
std::vector<SampledGrid> sample(std::span<const Function> functions);

}  // namespace weakform
