#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <weakform/core/rule.hpp>
#include <weakform/core/shape.hpp>

namespace basix {
template <std::floating_point F>
class FiniteElement;
}

namespace weakform {

/// How a value on the reference cell becomes one on a cell of the mesh.
enum class Mapping : std::uint8_t {
  identity,
  covariant,
  contravariant,
  double_covariant,
  double_contravariant
};

/// How many times to differentiate along each axis.
using Derivative = std::array<int, 3>;

/// Values of basis functions, indexed by point, function and reference component.
struct Tabulation {
  int functions = 0;
  int components = 0;
  std::vector<double> values;

  [[nodiscard]] double operator()(std::size_t point, int function, int component = 0) const {
    return values[(point * functions + function) * components + component];
  }
};

/// Where a basis function of an edge or face stands among that entity's, once the entity is turned.
struct TurnedDof {
  int position;
  signed char sign;
};

/// The basis functions of one Basix element on its reference cell. Equal bases are the same object.
struct Basis {
  /// For messages and comments: "Lagrange 2".
  std::string name;
  Cell cell;
  int size;
  /// The highest polynomial degree: in total on simplices, along any one axis on other cells.
  int degree;
  Shape reference_shape;
  Mapping mapping;
  /// Whether its functions are continuous across facets, and so need no restriction on dS.
  bool continuous;
  /// Whether it is of the Lagrange family, continuous or not, with point values as its dofs.
  bool lagrange;
  /// Whether two cells can disagree on the sign of a shared dof (see `needs_signs`).
  bool oriented;
  /// entity_dofs[d][e] lists the functions that belong to entity e of dimension d.
  std::vector<std::vector<std::vector<int>>> entity_dofs;
  /// On quadrilaterals and hexahedra, for edges (d = 1) and faces (d = 2) that cells share. If the agreed
  /// vertex k of an entity is its vertex facet_symmetries[s][k] in a cell, then the cell's function j of that
  /// entity is the agreed function turned[d][s][j]. The symmetries are the quadrilateral's for edges.
  /// Otherwise empty.
  std::array<std::vector<std::vector<TurnedDof>>, 3> turned;
  /// Dof i of f is the sum of interpolation(p, i, c) times component c of f, pulled back, at points[p].
  std::vector<ReferencePoint> points;
  Tabulation interpolation;
  /// Whether dof i is the value at points[i].
  bool nodal;
  std::shared_ptr<const basix::FiniteElement<double>> basix;
  /// Whether all cells share its one function, as those of a real element do.
  bool global = false;
  /// That of a quadrature element, which has no Basix element, no derivatives, and values only at `points`.
  std::optional<Rule> rule = {};

  [[nodiscard]] Tabulation tabulate(std::span<const ReferencePoint> at, Derivative derivative = {}) const;

  /// Whether a dof map carries a sign per cell and dof, on a mesh in `gdim` dimensions.
  [[nodiscard]] bool needs_signs(int gdim) const {
    const bool flux = mapping == Mapping::contravariant && gdim > dimension_of(cell);
    return oriented || flux;
  }

  /// The shape of a function's value on a mesh in `gdim` dimensions.
  [[nodiscard]] Shape value_shape(int gdim) const {
    return mapping == Mapping::identity ? reference_shape : Shape(reference_shape.size(), gdim);
  }
};

/// Describes an element of Basix. One whose dofs a dof map cannot match between cells is a FormError.
Basis basis_from(basix::FiniteElement<double> element, Cell cell, std::string name);

Basis quadrature_basis(Cell cell, const Rule& rule);

/// The basis of the sum of these spaces that is dual to all their dofs. They share a cell, shape and mapping.
Basis enriched_basis(std::span<const std::shared_ptr<const Basis>> parts);

}  // namespace weakform
