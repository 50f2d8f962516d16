#include <weakform/core/family.hpp>

#include <basix/finite-element.h>

#include <algorithm>
#include <cmath>

#include <weakform/core/basix_cell.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

using Names = std::vector<std::string_view>;
using Kind = basix::element::family;

struct Family {
  /// The usual name first.
  Names names;
  Kind kind;
  std::vector<Cell> cells;
  int lowest_degree = 1;
  /// Of its values: 0 for scalars, 1 for vectors and 2 for tensors.
  int rank = 0;
  std::string_view lagrange_variant = {};
  std::string_view dpc_variant = {};
  bool discontinuous = false;
};

const std::vector<Family>& families() {
  using enum Cell;
  static const auto table = [] {
    const std::vector all{interval, triangle, quadrilateral, tetrahedron, hexahedron};
    const std::vector with_edges{triangle, quadrilateral, tetrahedron, hexahedron};
    const std::vector simplices{triangle, tetrahedron};
    const std::vector boxes{interval, quadrilateral, hexahedron};
    // clang-format off
    return std::vector<Family>{
        {{"Lagrange", "P", "CG", "Q"}, Kind::P, all, 1, 0, "gll_warped"},
        {{"DG", "DP", "DQ"}, Kind::P, all, 0, 0, "gll_warped", "", true},
        {{"CR", "Crouzeix-Raviart"}, Kind::CR, simplices},
        {{"Bubble", "bubble", "B"}, Kind::bubble, all, 2},
        {{"RT", "Raviart-Thomas", "N1F", "N1div", "Nedelec 1st kind H(div)", "RTCF", "NCF"},
         Kind::RT, with_edges, 1, 1, "legendre"},
        {{"BDM", "Brezzi-Douglas-Marini", "N2F", "N2div", "Nedelec 2nd kind H(div)", "BDMCF", "AAF"},
         Kind::BDM, with_edges, 1, 1, "legendre", "legendre"},
        {{"N1curl", "N1E", "Nedelec 1st kind H(curl)", "RTCE", "NCE"},
         Kind::N1E, with_edges, 1, 1, "legendre"},
        {{"N2curl", "N2E", "Nedelec 2nd kind H(curl)", "BDMCE", "AAE"},
         Kind::N2E, with_edges, 1, 1, "legendre", "legendre"},
        {{"Regge"}, Kind::Regge, simplices, 0, 2},
        {{"HHJ", "Hellan-Herrmann-Johnson"}, Kind::HHJ, simplices, 0, 2},
        {{"Serendipity", "serendipity", "S"}, Kind::serendipity, boxes, 1, 0, "legendre", "legendre"},
        {{"DPC"}, Kind::DPC, {quadrilateral, hexahedron}, 0, 0, "", "diagonal_gll", true}};
    // clang-format on
  }();
  return table;
}

// Each list is in the order of Basix's enumeration, whose first value means "unset".
constexpr auto lagrange_variants = std::to_array<std::string_view>(
    {"equispaced", "gll_warped", "gll_isaac", "gll_centroid", "chebyshev_warped", "chebyshev_isaac",
     "chebyshev_centroid", "gl_warped", "gl_isaac", "gl_centroid", "legendre", "bernstein"});
constexpr auto dpc_variants =
    std::to_array<std::string_view>({"simplex_equispaced", "simplex_gll", "horizontal_equispaced",
                                     "horizontal_gll", "diagonal_equispaced", "diagonal_gll", "legendre"});

/// Families that UFL or Basix have, and that need more than values mapped from a reference cell.
constexpr auto unsupported =
    std::to_array<std::string_view>({"Hermite", "Argyris", "Morley", "Bell", "iso", "HDiv Trace"});

bool contains(const auto& items, const auto& item) { return std::ranges::find(items, item) != items.end(); }

const Family& family_named(std::string_view name) {
  Names usual;
  for (const Family& family : families()) {
    if (contains(family.names, name)) return family;
    usual.push_back(family.names[0]);
  }
  usual.insert(usual.end(), {"Real", "Quadrature"});
  if (contains(unsupported, name))
    throw FormError("the element family \"", name, "\" is not supported. Choose from: ", join(usual), ".");
  throw FormError("there is no element family \"", name, "\". Choose from: ", join(usual), ".");
}

template <class Variant>
Variant variant_named(std::span<const std::string_view> names, std::string_view name) {
  if (name.empty()) return Variant::unset;
  if (!contains(names, name))
    throw FormError("there is no element variant \"", name, "\". Choose from: ", join(names), ".");
  return static_cast<Variant>(1 + std::ranges::find(names, name) - names.begin());
}

/// Basix inverts a dense matrix with a row for each polynomial and component, in cubic time.
int highest_degree(const Family& family, Cell cell) {
  constexpr int most_rows = 1500;
  if (family.kind == Kind::CR) return 1;
  const auto rows = [&](int degree) {
    return std::pow(dimension_of(cell), family.rank) *
           basix::polyset::dim(basix_cell(cell), basix::polyset::type::standard, degree);
  };
  int degree = 20;
  while (rows(degree) > most_rows) --degree;
  return degree;
}

void require_member(const Family& family, std::string_view name, Cell cell, int degree) {
  if (!contains(family.cells, cell)) {
    Names cells;
    for (const Cell other : family.cells) cells.push_back(name_of(other));
    throw FormError("there is no \"", name, "\" element on ", name_of(cell),
                    " cells. That family exists on: ", join(cells), ".");
  }
  const bool simplex_bubble = family.kind == Kind::bubble && is_simplex(cell);
  const int lowest = simplex_bubble ? dimension_of(cell) + 1 : family.lowest_degree;
  const int highest = highest_degree(family, cell);
  if (degree >= lowest && degree <= highest) return;
  throw FormError("there is no \"", name, "\" element of degree ", degree, " on ", name_of(cell), " cells. ",
                  lowest == highest ? concat("Use degree ", lowest)
                                    : concat("Choose a degree from ", lowest, " to ", highest),
                  degree == 0 && family.kind == Kind::P ? ", or use \"DG\" for piecewise constants." : ".");
}

/// Up to degree 2 the Gauss-Lobatto points are the equispaced ones.
bool has_equispaced_points(const Family& family, int degree, std::string_view variant) {
  const auto alike = std::span(lagrange_variants).first(4);
  return family.kind == Kind::P && degree <= 2 && contains(alike, variant);
}

}  // namespace

FamilyMember family_member(std::string_view name, Cell cell, int degree, ElementOptions options) {
  if (name == "Quadrature") return {"Quadrature", cell, degree, {.scheme = options.scheme}};
  if (!options.scheme.is_default())
    throw FormError("only a Quadrature element takes a quadrature scheme, and this is \"", name, "\".");
  if (name == "Real" || name == "R") {
    if (degree != 0)
      throw FormError("a Real element is one value for the whole mesh, so its degree is 0, not ", degree,
                      ".");
    return {"Real", cell, 0, {}};
  }
  constexpr std::string_view broken = "Discontinuous ";
  options.discontinuous |= name.starts_with(broken);
  const Family* family = &family_named(name.starts_with(broken) ? name.substr(broken.size()) : name);
  if ((family->kind == Kind::P && options.discontinuous) ||
      (family->kind == Kind::DPC && cell == Cell::interval))
    family = &family_named("DG");
  require_member(*family, name, cell, degree);

  if (family->discontinuous) options.discontinuous = false;
  if (options.lagrange_variant == family->lagrange_variant || options.lagrange_variant == "unset" ||
      has_equispaced_points(*family, degree, options.lagrange_variant))
    options.lagrange_variant.clear();
  if (options.dpc_variant == family->dpc_variant || options.dpc_variant == "unset")
    options.dpc_variant.clear();
  return {std::string(family->names[0]), cell, degree, std::move(options)};
}

Basis basis_of(const FamilyMember& member) {
  const auto& [usual_name, cell, degree, options] = member;
  if (usual_name == "Quadrature") return quadrature_basis(cell, {degree, options.scheme});
  if (usual_name == "Real") {
    Basis constant = basis_of({"DG", cell, 0, {}});
    constant.name = usual_name;
    constant.global = constant.continuous = true;
    constant.lagrange = false;
    return constant;
  }
  const Family& family = family_named(usual_name);
  std::string_view lagrange =
      options.lagrange_variant.empty() ? family.lagrange_variant : options.lagrange_variant;
  if (has_equispaced_points(family, degree, lagrange)) lagrange = "equispaced";
  const std::string_view dpc = options.dpc_variant.empty() ? family.dpc_variant : options.dpc_variant;
  const auto lagrange_variant = variant_named<basix::element::lagrange_variant>(lagrange_variants, lagrange);
  const auto dpc_variant = variant_named<basix::element::dpc_variant>(dpc_variants, dpc);

  std::string name = concat(options.discontinuous ? "discontinuous " : "", usual_name, " ", degree);
  for (const auto& variant : {options.lagrange_variant, options.dpc_variant})
    if (!variant.empty()) name += concat(" (", variant, ")");
  const auto create = [&] {
    try {
      return basix::create_element<double>(family.kind, basix_cell(member.cell), member.degree,
                                           lagrange_variant, dpc_variant,
                                           family.discontinuous || member.options.discontinuous);
    } catch (const std::runtime_error& refusal) {
      throw FormError("there is no element ", name, " on ", name_of(member.cell),
                      " cells. Basix says: ", refusal.what());
    }
  };
  return basis_from(create(), cell, name);
}

}  // namespace weakform
