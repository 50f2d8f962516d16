// VTK's XML format for unstructured grids.
#pragma once

#include <weakform/runtime/io/output/sampled_grid.hpp>
#include <weakform/runtime/io/pending_file.hpp>

namespace weakform::vtu {

/// Collective. One piece of well-formed XML, in which each rank writes its runs of the arrays in base 64.
void print(PendingFile& file, const SampledGrid& grid);

}  // namespace weakform::vtu
