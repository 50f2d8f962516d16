#pragma once

#include <weakform/runtime/mesh/locate.hpp>

namespace weakform {

/// Collective. Of the points that any rank lists, those whose cells this process holds, in the order of the
/// cells. A point counts as often as the rank that lists it most often does.
/// One outside the mesh is a MeshError.
std::vector<Location> locate_for_all(const Mesh& mesh, std::span<const double> points);
/// The same for the vertices of the mesh.
std::vector<Location> vertices_of(const Mesh& mesh);

}  // namespace weakform
