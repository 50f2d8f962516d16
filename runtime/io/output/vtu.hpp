// VTK's XML format for unstructured grids.
#pragma once

#include <weakform/runtime/io/output/sampled_grid.hpp>
#include <weakform/runtime/io/pending_file.hpp>

namespace weakform::vtu {

/// Collective. One piece of well-formed XML, in which each rank writes its runs of the arrays in base 64. The
/// grids follow each other in it, and must have the same arrays.
void print(PendingFile& file, std::vector<SampledGrid> grids);

}  // namespace weakform::vtu
