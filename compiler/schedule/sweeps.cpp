#include <weakform/compiler/schedule/sweeps.hpp>

#include <algorithm>
#include <numeric>

namespace weakform {
namespace {

ir::Subscript flattened(const ir::Subscripts& place, const Shape& extents) {
  ir::Subscript flat;
  for (std::size_t axis = 0; axis < place.size(); ++axis) flat = extents[axis] * flat + place[axis];
  return flat;
}

/// Loops over the lines along one axis of an array. `at_line` gets a place on the other axes.
ir::Block for_each_line(const Shape& extents, int axis,
                        const std::function<ir::Block(ir::Subscripts place)>& at_line) {
  const auto dimension = static_cast<int>(extents.size());
  ir::Subscripts place;
  for (int a = 0; a < dimension; ++a) place.emplace_back(ir::n.along(a));
  ir::Block block = at_line(place);
  for (int a = dimension - 1; a >= 0; --a) {
    if (a != axis) block = {ir::For{ir::n.along(a), extents[a], std::move(block)}};
  }
  return block;
}

/// `start` plus the product of a matrix's row with a line. Zeros and ones cost nothing.
Scalar row_times(const TableView& matrix, int row, const std::vector<Scalar>& line, Scalar start = {}) {
  for (int k = 0; k < std::ssize(line); ++k) {
    const double entry = matrix.values()[row * line.size() + k];
    start += (is_structural(entry) ? entry : matrix({row, k})) * line[k];
  }
  return start;
}

/// At point `at`, of the polynomial that is 1 at point `of` and 0 at the others.
double cardinal_derivative(std::span<const double> x, std::size_t of, std::size_t at) {
  double sum = 0, product = 1;
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (k == of) continue;
    sum += 1 / (x[of] - x[k]);
    product *= (k == at ? 1 : x[at] - x[k]) / (x[of] - x[k]);
  }
  return at == of ? sum : product;
}

TableView matrix_of(std::string name, std::string comment, int rows, int columns,
                    const std::function<double(int, int)>& entry, Tables& tables) {
  return tables.make(std::move(name), std::move(comment), anywhere, {rows, columns},
                     [&](const Where&, std::span<double> matrix) {
                       for (int k = 0; k < rows * columns; ++k) matrix[k] = entry(k / columns, k % columns);
                     });
}

/// The arrays between a function's dofs and its derivatives on a grid. Each is known by the order of its
/// derivative along each axis, where the axes that are not at the points yet come last and have -1.
class Stages {
 public:
  struct Source {
    Derivative stage;
    int axis;
  };

  Stages(const FunctionOnGrid& function, const Grid& grid, bool collocated)
      : dimension_(grid.dimension),
        points_(static_cast<int>(grid.points.size())),
        functions_(function.basis.extent),
        collocated_(collocated) {
    for (const auto& [derivative, array] : function.arrays) {
      for (Derivative stage = derivative; !is_dofs(stage); stage = source_of(stage).stage) all_.insert(stage);
    }
  }

  static bool is_dofs(const Derivative& stage) { return stage[0] < 0; }

  /// Each comes after its source.
  [[nodiscard]] const std::set<Derivative>& all() const { return all_; }

  [[nodiscard]] Source source_of(Derivative stage) const {
    int axis = dimension_ - 1;
    if (collocated_ && stage[axis] >= 0 && stage != Derivative{}) {
      while (stage[axis] == 0) --axis;
      --stage[axis];
    } else {
      while (stage[axis] < 0) --axis;
      stage[axis] = -1;
    }
    return {stage, axis};
  }

  [[nodiscard]] Shape extents_of(const Derivative& stage) const {
    Shape extents;
    for (int axis = 0; axis < dimension_; ++axis) extents.push_back(stage[axis] < 0 ? functions_ : points_);
    return extents;
  }

  [[nodiscard]] double products() const {
    return std::accumulate(all_.begin(), all_.end(), 0.0, [&](double sum, const Derivative& stage) {
      return sum + 1.0 * points_ * size_of(extents_of(source_of(stage).stage));
    });
  }

 private:
  int dimension_, points_, functions_;
  bool collocated_;
  std::set<Derivative> all_;
};

Stages cheapest_stages(const FunctionOnGrid& function, const Grid& grid) {
  const Stages direct(function, grid, false), collocated(function, grid, true);
  const bool enough_points = std::ssize(grid.points) >= function.basis.extent;
  return enough_points && collocated.products() < direct.products() ? collocated : direct;
}

}  // namespace

std::string declare_function_at(const ProductBasis& basis, int dimension, Tables& tables) {
  return tables.indices("function_at", "Which basis function stands at each place",
                        Shape(dimension, basis.extent), basis.function_at);
}

ir::Block evaluate_on_grid(const FunctionOnGrid& function, const Grid& grid, Tables& tables, Names& names) {
  const ProductBasis& basis = function.basis;
  const Stages stages = cheapest_stages(function, grid);
  const auto points = static_cast<int>(grid.points.size());
  const auto from_basis = [&](int order) {
    const std::vector<double> values = basis.tabulate(grid.points, order);
    return matrix_of(
        concat("line", basis.extent - 1, "_d", order),
        "Along one axis: a derivative of each function at each point", points, basis.extent,
        [&](int q, int k) { return values[q * basis.extent + k]; }, tables);
  };
  const TableView from_points = matrix_of(
      "differentiate", "Along one axis: from the values at the points to the derivative there", points,
      points, [&](int q, int k) { return cardinal_derivative(grid.points, k, q); }, tables);

  std::map<Derivative, std::string> arrays = function.arrays;
  ir::Block results, sweeps;
  for (const Derivative& stage : stages.all()) {
    const bool wanted = arrays.contains(stage);
    if (!wanted) arrays[stage] = names.take("swept");
    const Shape extents = stages.extents_of(stage);
    (wanted ? results : sweeps).emplace_back(ir::Array{arrays[stage], {size_of(extents)}});

    const Stages::Source source = stages.source_of(stage);
    const int axis = source.axis;
    const Shape before = stages.extents_of(source.stage);
    const TableView matrix = source.stage[axis] < 0 ? from_basis(stage[axis]) : from_points;
    const auto entry_before = [&](const ir::Subscripts& place) {
      if (!Stages::is_dofs(source.stage)) return ir::local(arrays.at(source.stage))[flattened(place, before)];
      // The first sweep is along the first axis.
      ir::Lookup lookup{declare_function_at(basis, grid.dimension, tables), {place[0].offset}};
      for (int a = 1; a < grid.dimension; ++a) lookup.at.emplace_back(ir::n.along(a));
      return function.dofs[lookup];
    };
    ir::append(sweeps, for_each_line(extents, axis, [&](ir::Subscripts place) {
                 std::vector<Scalar> line;
                 for (int k = 0; k < before[axis]; ++k) {
                   place[axis] = k;
                   line.push_back(ir::read(entry_before(place)));
                 }
                 ir::Block block;
                 for (int q = 0; q < points; ++q) {
                   place[axis] = q;
                   block.emplace_back(ir::Assign{ir::local(arrays[stage])[flattened(place, extents)],
                                                 row_times(matrix, q, line)});
                 }
                 return block;
               }));
  }
  results.emplace_back(ir::Scope{std::move(sweeps)});
  return results;
}

ir::Block fold_derivatives(const std::vector<Monomial>& terms, const ir::Reference& to, const Grid& grid,
                           Tables& tables) {
  const auto points = static_cast<int>(grid.points.size());
  const Shape extents(grid.dimension, points);
  // The weights are applied afterwards, at the points that the terms are moved to.
  const TableView matrix = matrix_of(
      "differentiate_back", "Along one axis: the adjoint of differentiation at the points", points, points,
      [&](int q, int k) {
        return cardinal_derivative(grid.points, q, k) * grid.weights[k] / grid.weights[q];
      },
      tables);

  Scalar so_far;
  for (const Monomial& term : terms) {
    if (term.test.terminal()->order() == 0) so_far += term.factor;
  }
  ir::Block sweeps;
  for (const Monomial& term : terms) {
    if (term.test.terminal()->order() == 0) continue;
    const int axis = term.test.terminal()->axes()[0];
    ir::append(
        sweeps, for_each_line(extents, axis, [&](ir::Subscripts place) {
          ir::Subscripts along;
          std::vector<Scalar> line;
          for (int k = 0; k < points; ++k) {
            place[axis] = k;
            line.push_back(ir::substitute(term.factor, ir::q, along.emplace_back(flattened(place, extents))));
          }
          ir::Block block;
          for (int k = 0; k < points; ++k)
            block.emplace_back(ir::Assign{
                to[along[k]], row_times(matrix, k, line, ir::substitute(so_far, ir::q, along[k]))});
          return block;
        }));
    so_far = ir::read(to[ir::q]);
  }
  return sweeps;
}

}  // namespace weakform
