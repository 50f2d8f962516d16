#pragma once

#include <weakform/runtime/io/formats/mesh_file.hpp>

namespace weakform {

/// Cuts a file's cells, which must be complete, into triangles or tetrahedra that meet face to face, and
/// its facets to match. The pieces have their element's number and groups, and follow the order of the
/// numbers. Cells of degree 2 keep that degree, and are refused if cutting them would move a face.
void cut_into_simplices(MeshFile& file);

}  // namespace weakform
