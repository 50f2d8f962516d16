#pragma once

#include <weakform/runtime/io/formats/mesh_file.hpp>

namespace weakform {

/// Gives the serendipity cells of a file the other nodes of degree 2, where their own maps put them. So the
/// geometry and the views stay the same functions.
void complete_serendipity(MeshFile& file);

}  // namespace weakform
