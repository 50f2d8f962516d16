#include <weakform/compiler/schedule/facet_dofs.hpp>

#include <cmath>

#include <weakform/compiler/passes/geometry.hpp>
#include <weakform/core/facet_closure.hpp>

namespace weakform {
namespace {

/// The inverse of `facet_point`. Each axis of a facet has a coordinate of the cell that grows along it alone.
ReferencePoint on_facet(Cell cell, int facet, const ReferencePoint& point) {
  const ReferencePoint origin = facet_point(cell, facet, 0, {});
  ReferencePoint result{};
  for (int a = 0; a + 1 < dimension_of(cell); ++a) {
    ReferencePoint unit{};
    unit.at(a) = 1;
    const ReferencePoint end = facet_point(cell, facet, 0, unit);
    for (int i = 0; i < 3; ++i)
      if (end.at(i) > origin.at(i)) result.at(a) = point.at(i);
  }
  return result;
}

bool coincide(const ReferencePoint& a, const ReferencePoint& b) {
  return std::abs(a[0] - b[0]) + std::abs(a[1] - b[1]) < 1e-12;
}

}  // namespace

FacetDofs::FacetDofs(const Basis& basis) : basis_(basis) {
  for (int facet = 0; facet < std::ssize(reference_cell(basis.cell).facets()); ++facet) {
    const std::vector<int>& dofs = dofs_.emplace_back(functions_on_facet(basis, facet));
    std::vector<int>& in_basis = in_basis_.emplace_back();
    for (int p = 0; p < std::ssize(basis.points); ++p) {
      bool read = false;
      for (const int dof : dofs)
        for (int c = 0; c < basis.interpolation.components; ++c) read |= basis.interpolation(p, dof, c) != 0;
      if (!read) continue;
      const ReferencePoint point = on_facet(basis.cell, facet, basis.points[p]);
      const auto same = [&](const ReferencePoint& other) { return coincide(point, other); };
      const auto place = std::ranges::find_if(points_, same) - points_.begin();
      if (place == std::ssize(points_)) points_.push_back(point);
      in_basis.resize(points_.size(), -1);
      in_basis[place] = p;
    }
  }
  for (std::vector<int>& in_basis : in_basis_) in_basis.resize(points_.size(), -1);
}

double FacetDofs::weight(int facet, int point, int dof, int component) const {
  const int p = in_basis_[facet][point];
  return p < 0 || std::ranges::count(dofs_[facet], dof) == 0 ? 0 : basis_.interpolation(p, dof, component);
}

std::vector<int> FacetDofs::nodes() const {
  std::vector<int> all;
  for (const std::vector<int>& in_basis : in_basis_) all.insert(all.end(), in_basis.begin(), in_basis.end());
  return basis_.nodal && std::ranges::count(all, -1) == 0 ? all : std::vector<int>();
}

}  // namespace weakform
