#include <weakform/runtime/space/broken_copy.hpp>

#include <cmath>
#include <numeric>

#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {

Function broken_copy(const Interpolant& value, const Mesh& mesh, int degree, const Shape& shape,
                     bool complex) {
  // Moments against Legendre polynomials are sums over the rule. On a box, so are values at Gauss's points.
  const Element element("DG", mesh.cell(), degree, shape,
                        {.lagrange_variant = is_simplex(mesh.cell()) ? "legendre" : "gl_warped"});
  Function copy(FunctionSpace(mesh, complex ? element.complex() : element));

  // All the points at once would take many times the memory of the copy.
  constexpr std::size_t points_at_once = 1 << 18;
  const auto at_once = static_cast<Index>(points_at_once / element.fields()[0].basis->points.size() + 1);
  const Index owned = mesh.layers().owned;
  for (Offset first = 0, most = std::llround(mesh.ranks().max(owned)); first < most; first += at_once) {
    std::vector<Index> cells(std::clamp<Offset>(owned - first, 0, at_once));
    std::iota(cells.begin(), cells.end(), first);
    value(copy.space(), plan_in_cells(copy.space(), cells, [](Index) { return true; }), copy.values());
  }
  return copy;
}

}  // namespace weakform
