#pragma once

#include <weakform/compiler/schedule/grid.hpp>
#include <weakform/compiler/schedule/integrand.hpp>
#include <weakform/compiler/schedule/points.hpp>

namespace weakform {

/// What suits a target.
struct Budget {
  /// The most multiplications that a tensor is written out with, entry by entry.
  int unrolled_products;
  /// The most factors that one pass keeps.
  int factors;
  /// The most values that sum factorisation, which needs all points at once, may keep.
  int grid_values = 0;
  /// Whether a thread computes one row, in registers, which only constant subscripts can address.
  bool row_in_registers = false;
};

enum class Contraction : std::uint8_t {
  /// A += D R, where R holds the products of the basis functions, integrated at compile time.
  reference_tensor,
  /// At each quadrature point, t = dv D and then A += t du.
  two_steps,
  /// On a grid of points, one axis at a time.
  sum_factorised,
};

/// How each monomial of an integrand is integrated.
struct Choice {
  Quadrature rule;
  /// Their factors are constant on a cell.
  std::vector<Monomial> constant;
  /// Their basis functions are, so the factors are integrated on their own.
  std::vector<Monomial> summed;
  /// The rest.
  std::vector<Monomial> varying;

  /// Where the factors of `summed` and `varying` are computed.
  Sampling sampling = {};
  /// The degree that makes those nodes and not quadrature points, if any.
  std::optional<int> polynomial_degree = {};
  Contraction contraction = Contraction::reference_tensor;
  int passes = 1;
  /// Whether there is so little to do that each sample is written out, with the zeros of its tables dropped.
  bool written_out = false;
  /// Set if the points are a grid, and functions are evaluated on it one axis at a time.
  std::optional<Grid> grid = {};
};

/// The way with the fewest flops, among those whose tables are of a reasonable size.
Choice choose_schedule(const ReferenceIntegrand& integrand, const Budget& budget);

/// The rule as a grid, if it is one and the budget has room for so many values at each of its points.
std::optional<Grid> grid_for(const ReferenceIntegrand& integrand, const Quadrature& rule, int values,
                             const Budget& budget);

/// For a kernel's comment.
std::string describe(const Choice& choice);

}  // namespace weakform
