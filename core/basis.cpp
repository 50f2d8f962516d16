#include <weakform/core/basis.hpp>

#include <basix/finite-element.h>
#include <basix/indexing.h>

#include <algorithm>
#include <cmath>

#include <weakform/core/basix_cell.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/serial_blas.hpp>

namespace weakform {
namespace {

using BasixElement = basix::FiniteElement<double>;

Mapping mapping_of(const BasixElement& element) {
  using enum basix::maps::type;
  switch (element.map_type()) {
    case identity: return Mapping::identity;
    case covariantPiola: return Mapping::covariant;
    case contravariantPiola: return Mapping::contravariant;
    case doubleCovariantPiola: return Mapping::double_covariant;
    case doubleContravariantPiola: return Mapping::double_contravariant;
    default: internal_error("a family with an unknown mapping");
  }
}

/// Basix's matrix has a row per dof, and a column per component and point.
Tabulation interpolation_of(const BasixElement& element, int components) {
  const auto& [matrix, extents] = element.interpolation_matrix();
  const std::size_t points = extents[1] / components;
  Tabulation weights{element.dim(), components, {}};
  weights.values.reserve(matrix.size());
  for (std::size_t p = 0; p < points; ++p)
    for (std::size_t i = 0; i < extents[0]; ++i)
      for (int c = 0; c < components; ++c) weights.values.push_back(matrix[i * extents[1] + c * points + p]);
  return weights;
}

/// What Basix's transformation with this code does to `dofs`, which must be a permutation with signs.
std::vector<TurnedDof> turn(const BasixElement& element, const std::vector<int>& dofs, std::uint32_t code,
                            std::string_view name) {
  constexpr double rounding = 1e-9;
  std::vector<TurnedDof> turned;
  for (const int dof : dofs) {
    std::vector<double> image(element.dim());
    image[dof] = 1;
    element.T_apply(std::span(image), 1, code);
    const auto reached = [&](int other) { return std::abs(image[other]) > rounding; };
    const auto found = std::ranges::find_if(dofs, reached);
    if (std::ranges::count_if(dofs, reached) != 1 || std::abs(std::abs(image[*found]) - 1) > rounding)
      throw FormError("the element ", name, " is not supported on this cell: turning an edge or face mixes ",
                      "its dofs. Use the family's default variant.");
    turned.push_back(
        {static_cast<int>(found - dofs.begin()), static_cast<signed char>(image[*found] > 0 ? 1 : -1)});
  }
  return turned;
}

/// Basix's code for a cell has three bits for each face, and then one for each edge. All entities of one
/// dimension transform alike, so the first stands for them.
void describe_turning(Basis& basis) {
  const int tdim = dimension_of(basis.cell);
  const std::size_t face_bits = tdim == 3 ? 3 * basis.entity_dofs[2].size() : 0;
  for (int d = 1; d < tdim; ++d) {
    const auto ways = reference_cell(d == 1 ? Cell::quadrilateral : Cell::hexahedron).facet_symmetries.size();
    for (std::uint32_t way = 0; way < ways; ++way) {
      const auto& turned = basis.turned.at(d).emplace_back(
          turn(*basis.basix, basis.entity_dofs[d][0], d == 1 ? way << face_bits : way, basis.name));
      basis.oriented |= std::ranges::any_of(turned, [](TurnedDof dof) { return dof.sign < 0; });
    }
  }
}

Tabulation tabulate_at_own_points(const Basis& basis, std::span<const ReferencePoint> at,
                                  Derivative derivative) {
  Tabulation table{basis.size, 1, std::vector<double>(at.size() * basis.size)};
  for (std::size_t p = 0; p < at.size(); ++p) {
    const bool in_order = at.size() == basis.points.size() && at[p] == basis.points[p];
    const int own = in_order ? static_cast<int>(p) : place_among(basis.points, at[p]);
    if (own < 0 || derivative != Derivative{})
      throw FormError("a function of ", basis.name,
                      " has values only at the points of its rule, and no derivatives. To read it elsewhere, "
                      "project it into a DG space.");
    table.values[p * basis.size + own] = 1;
  }
  return table;
}

}  // namespace

Basis basis_from(BasixElement element, Cell cell, std::string name) {
  const Shape shape(element.value_shape().begin(), element.value_shape().end());
  const bool nodal = shape.empty() && element.interpolation_is_identity();
  Basis basis{.name = std::move(name),
              .cell = cell,
              .size = element.dim(),
              .degree = element.embedded_superdegree(),
              .reference_shape = shape,
              .mapping = mapping_of(element),
              .continuous = element.sobolev_space() == basix::sobolev::space::H1 && !element.discontinuous(),
              .lagrange = element.family() == basix::element::family::P && nodal,
              .oriented = false,
              .entity_dofs = element.entity_dofs(),
              .turned = {},
              .points = reference_points(element.points().first, dimension_of(cell)),
              .interpolation = interpolation_of(element, size_of(shape)),
              .nodal = nodal,
              .basix = std::make_shared<const BasixElement>(std::move(element))};
  if (!is_simplex(cell)) describe_turning(basis);
  return basis;
}

Basis quadrature_basis(Cell cell, const Rule& rule) {
  const std::vector<ReferencePoint> points = rule.scheme.on_cell(cell, rule.degree).points;
  const auto size = static_cast<int>(points.size());
  constexpr int most_points = 1500;
  if (size > most_points)
    throw FormError("a quadrature element may have ", most_points, " points in a cell, and ", rule.name(),
                    " has ", size, ".");
  Basis basis{.name = concat("Quadrature ", rule.degree,
                             rule.scheme.is_default() ? "" : concat(" (", rule.scheme.name(), ")")),
              .cell = cell,
              .size = size,
              .degree = rule.degree,
              .reference_shape = {},
              .mapping = Mapping::identity,
              .continuous = false,
              .lagrange = false,
              .oriented = false,
              .entity_dofs = {},
              .turned = {},
              .points = points,
              .interpolation = {size, 1, std::vector<double>(points.size() * size)},
              .nodal = true,
              .basix = nullptr,
              .rule = rule};
  for (const auto& entities : reference_cell(cell).entities) basis.entity_dofs.emplace_back(entities.size());
  for (int k = 0; k < size; ++k) {
    basis.entity_dofs.back()[0].push_back(k);
    basis.interpolation.values[k * (points.size() + 1)] = 1;
  }
  return basis;
}

Tabulation Basis::tabulate(std::span<const ReferencePoint> at, Derivative derivative) const {
  const int tdim = dimension_of(cell);
  Tabulation table{size, size_of(reference_shape), {}};
  if (at.empty()) return table;
  if (rule) return tabulate_at_own_points(*this, at, derivative);

  std::vector<double> rows;
  for (const auto& point : at) rows.insert(rows.end(), point.begin(), point.begin() + tdim);
  const auto [x, y, z] = derivative;
  const SerialBlas serial;
  const auto all = basix->tabulate(x + y + z, rows, {at.size(), static_cast<std::size_t>(tdim)}).first;

  const int which = tdim == 1 ? x : tdim == 2 ? basix::indexing::idx(x, y) : basix::indexing::idx(x, y, z);
  const std::size_t count = at.size() * size * table.components;
  const auto wanted = std::span(all).subspan(which * count, count);
  table.values.assign(wanted.begin(), wanted.end());
  return table;
}

}  // namespace weakform
