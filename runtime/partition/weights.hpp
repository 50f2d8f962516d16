// The graph of a mesh's cells, weighted by what flows between them.
#pragma once

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/partition/graph.hpp>
#include <weakform/runtime/partition/partition.hpp>

namespace weakform {

class Function;

/// A value for each cell, in the mesh's order: a scalar, a tensor's diagonal, or a whole tensor.
struct CellCoefficient {
  Shape shape;
  std::vector<double> values;
};

/// A field of mesh.input_data(). One that is given at nodes is averaged over each cell's vertices.
CellCoefficient field_on_cells(const Mesh& mesh, const std::string& name);
/// The function's value at the centre of each of its mesh's cells.
CellCoefficient function_on_cells(const Function& function);

/// Joins the cells that share a facet.
///
/// A cell conducts t = area (n . K n) / distance from its centre to a facet with normal n, taking the cell
/// as straight. Two cells have the transmissibility t1 t2 / (the sum of t over the facet's cells).
WeightedGraph dual_graph(const Mesh& mesh, EdgeWeights weights = EdgeWeights::uniform,
                         const CellCoefficient& coefficient = {});

/// At a facet where a mesh branches, each cell is joined to at most so many later ones, so that the graph
/// stays sparse.
inline constexpr std::size_t reach_at_facet = 8;

/// The positions of cells' vertices, for use at once.
class CellVertices {
 public:
  explicit CellVertices(const Mesh& mesh)
      : cells_(connectivity_of(mesh)), points_(mesh.points().read()), gdim_(mesh.gdim()) {}

  Vec3 operator()(Index cell, int k) const { return point_at(points_, gdim_, cells_[cell][k]); }

  [[nodiscard]] Vec3 centre(Index cell) const {
    const int count = num_vertices(cells_.cell);
    Vec3 sum{};
    for (int k = 0; k < count; ++k) sum = sum + (*this)(cell, k);
    return (1.0 / count) * sum;
  }

 private:
  Connectivity cells_;
  std::span<const double> points_;
  int gdim_;
};

}  // namespace weakform
