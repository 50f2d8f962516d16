#pragma once

#include <weakform/runtime/io/formats/mesh_file.hpp>

namespace weakform::gmsh {

/// Parses formats 2.2 and 4.1, text or binary. Each view is its last time step. `name` is for messages.
MeshFile parse(std::string_view name, std::string_view contents);

}  // namespace weakform::gmsh
