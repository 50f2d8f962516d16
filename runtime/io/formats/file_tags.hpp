#pragma once

#include <weakform/runtime/io/formats/mesh_file.hpp>
#include <weakform/runtime/mesh/arrays.hpp>

namespace weakform {

class InputTags;

/// Gives a mesh on one process the groups of its file, as tags. `cell_of` has the input number of each of the
/// file's cells. A group with nothing in the mesh is left out, so that using it is an error rather than a
/// silent zero. Returns a sentence on each kind of thing that is left out.
std::vector<std::string> add_tags(Mesh& mesh, const MeshFile& file, std::span<const std::int64_t> cell_of);

/// The same for a mesh that this process has only as arrays, which have been checked.
std::vector<std::string> add_tags(InputTags& tags, const MeshArrays& mesh, const MeshFile& file,
                                  std::span<const std::int64_t> cell_of);

}  // namespace weakform
