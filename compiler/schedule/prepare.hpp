#pragma once

#include <weakform/compiler/schedule/integrand.hpp>
#include <weakform/compiler/schedule/points.hpp>
#include <weakform/compiler/schedule/sweeps.hpp>

namespace weakform {

/// Builds a kernel's first stage, which reads a cell's data and computes the factors from it. Each node is
/// computed once, in the outermost loop that it can be.
class Preparation {
 public:
  Preparation(const ReferenceIntegrand& integrand, Tables& tables, Names& names);

  /// Says that the points are this grid, on which functions are cheaper to evaluate all at once.
  void use_grid(const Grid& grid) { grid_ = grid; }

  /// Each of these asks for a factor, and returns the code that reads it in the second stage. Factors that
  /// are equal or opposite share their storage.

  /// One that is constant on the cell. It is zero in all passes but the first.
  Scalar on_cell(const Scalar& factor, PointSet& points);
  /// One at each point, read at point `q`, and perhaps weighted.
  Scalar at_points(const Scalar& factor, PointSet& points, const std::optional<TableView>& weights = {});
  /// The weighted sum of its values at the points.
  Scalar summed(const Scalar& factor, PointSet& points, const TableView& weights);

  /// Sets all of the kernel that comes before `rows`.
  /// `in_registers` unrolls the loops that store factors.
  void finish(ir::Kernel& kernel, bool in_registers);

 private:
  struct Gathered {
    SymbolPtr symbol;
    int field;
    Side side;
    std::string name;
  };
  /// Entries of one of the arrays in D.
  struct FactorArray {
    std::vector<Scalar> values;
    ScalarMap<int> positions;

    /// Returns the value's place and its sign there.
    std::pair<int, double> add(const Scalar& value);
  };
  struct PointLoop {
    PointSet* points;
    Rewriter read;
    std::string array = {};
    FactorArray samples = {};
    /// The entries of the cell's array that this loop adds to.
    ScalarSet sums = {};
  };

  PointLoop& loop_over(PointSet& points);
  Scalar read_terminal(const Terminal& terminal, PointSet& points);
  Scalar read_tangents(const Terminal& terminal, const Where& all);
  /// The number, among all its points, of the one that a loop is at.
  ir::Subscript present_point(const PointSet& points);
  Scalar read_constant(const Terminal& terminal);
  Scalar read_stored(const Terminal& terminal, const PointSet& points);
  Scalar read_field(const Terminal& terminal, PointSet& points);
  ir::Reference gather(const SymbolPtr& symbol, int field, Side side);
  void write_gather(ir::Kernel& kernel) const;

  const ReferenceIntegrand& integrand_;
  Tables& tables_;
  Names& names_;
  ScalarMap<std::string> geometry_names_;
  /// Names for nodes of the code.
  ScalarMap<std::string> wishes_;
  std::vector<Gathered> gathered_;
  Names members_;
  std::optional<Grid> grid_;
  std::vector<FunctionOnGrid> on_grid_;
  FactorArray on_cell_;
  std::vector<std::unique_ptr<PointLoop>> loops_;
};

/// The shape of an element's dof map.
kernel::Layout layout_of(const Element& element, int gdim);

}  // namespace weakform
