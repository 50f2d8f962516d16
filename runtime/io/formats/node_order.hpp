// The orders in which file formats list a Lagrange cell's nodes.
#pragma once

#include <weakform/core/basis.hpp>
#include <weakform/runtime/io/formats/element_type.hpp>

namespace weakform {

/// `vtk` is that of VTK 9.
enum class NodeOrder : std::uint8_t { gmsh, vtk };

/// For each node in the format's order, its number in this equispaced Lagrange basis.
std::vector<int> node_order(const Basis& basis, NodeOrder order);
/// The same for the files that we write.
std::vector<int> vtk_node_order(const Basis& basis);

/// Bit k stands for an element's vertex k.
using VertexSet = unsigned;

/// For each node of the complete element of degree 2, the vertices at whose centre it lies.
std::vector<VertexSet> quadratic_nodes(Figure figure, NodeOrder order);

}  // namespace weakform
