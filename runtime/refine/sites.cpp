#include <weakform/runtime/refine/sites.hpp>

#include <map>

namespace weakform {
namespace {

/// `steps` is the point times the degree, which is exact.
std::vector<std::pair<int, double>> shares_of_vertices(Cell cell, int degree, const Vec3& steps) {
  std::vector<std::pair<int, double>> shares;
  for (int vertex = 0; vertex < num_vertices(cell); ++vertex) {
    double share = 1;
    if (is_simplex(cell))
      share = vertex == 0 ? degree - steps[0] - steps[1] - steps[2] : steps[vertex - 1];
    else
      for (int axis = 0; axis < dimension_of(cell); ++axis)
        share *= (vertex >> axis & 1) != 0 ? steps[axis] : degree - steps[axis];
    if (share > 0) shares.emplace_back(vertex, share);
  }
  return shares;
}

/// Basix gives a half or a zero only to rounding, and the middle of an edge should be just that.
double without_rounding(double weight) {
  constexpr double scale = 1 << 30, rounding = 1e-14;
  const double plain = std::round(weight * scale) / scale;
  return std::abs(plain - weight) < rounding ? plain : weight;
}

}  // namespace

NodeSites::NodeSites(const Element& geometry, std::span<const ChildPlacement> placements)
    : width_(geometry.fields()[0].basis->size) {
  const Basis& basis = *geometry.fields()[0].basis;
  std::map<std::array<double, 3>, Index> site_at;
  std::vector<ReferencePoint> points;
  const auto find_or_add = [&](const Vec3& steps) {
    const auto [entry, is_new] = site_at.try_emplace(steps, size());
    if (is_new) {
      const Vec3 point = (1.0 / basis.degree) * steps;
      sites_.push_back({.vertices = shares_of_vertices(basis.cell, basis.degree, steps), .point = point});
      points.push_back(point);
    }
    return entry->second;
  };

  std::vector<Vec3> lattice;
  for (const auto& [x, y, z] : basis.points) {
    lattice.push_back(
        {{std::round(x * basis.degree), std::round(y * basis.degree), std::round(z * basis.degree)}});
    find_or_add(lattice.back());
  }
  of_placement_.reserve(placements.size() * width_);
  for (const auto& [origin, axes] : placements)
    for (const Vec3& steps : lattice)
      of_placement_.push_back(find_or_add(basis.degree * origin + axes * steps));

  const Tabulation weights = basis.tabulate(points);
  for (Index s = 0; s < size(); ++s) {
    NodeSite& site = sites_[s];
    for (int k = 0; k < width_; ++k)
      if (without_rounding(weights(s, k)) > without_rounding(weights(s, site.nearest))) site.nearest = k;
    for (int k = 0; k < width_; ++k)
      if (const double weight = without_rounding(weights(s, k)); k != site.nearest && weight != 0)
        site.pulls.emplace_back(k, weight);
  }
}

}  // namespace weakform
