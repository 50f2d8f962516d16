#pragma once

#include <weakform/runtime/space/cell_map.hpp>

namespace weakform {

/// What one facet means to one of the basis functions on it.
struct WallNormal {
  int function;
  /// The unit normal at the function's node.
  Vec3 direction;
  /// The integrals over the facet of the function times the normal, and of the function alone. A field whose
  /// values are orthogonal to the sums of the first has no flux.
  Vec3 flux;
  double area;
};

/// The outward normals of facets, for a scalar basis whose dofs are values at points. For use at once.
class WallNormals {
 public:
  WallNormals(const Mesh& mesh, const Basis& basis);

  [[nodiscard]] std::vector<WallNormal> on(CellFacet facet) const;

 private:
  /// One facet of the reference cell. The points of its rule are followed by the nodes of its functions.
  struct Side {
    std::vector<int> functions;
    std::vector<double> weights;
    Tabulation values;
    CellMap map;
  };
  /// The normal, as long as the ratio of the facet's area to that in the reference cell.
  [[nodiscard]] Vec3 scaled_normal(CellFacet facet, int point) const;

  Mesh mesh_;
  CellNodes nodes_;
  std::vector<Side> sides_;
};

}  // namespace weakform
