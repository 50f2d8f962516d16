#include <weakform/compiler/schedule/sum_factorise.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace weakform {
namespace {

/// The orders of the test and the trial function's derivatives along each axis that is still to be summed
/// over.
using Pattern = std::vector<std::array<int, 2>>;

/// What is left of some terms, once the axes before their pattern have been summed over.
struct Partial {
  Pattern pattern;
  /// Its value at a place on the other axes.
  std::function<Scalar(const ir::Subscript& place)> at;
};

Pattern pattern_of(const Monomial& term, int dimension) {
  Pattern pattern;
  for (int axis = 0; axis < dimension; ++axis) {
    const auto order = [&](const Scalar& argument) {
      return argument.terminal() ? argument.terminal()->derivative[axis] : 0;
    };
    pattern.push_back({order(term.test), order(term.trial)});
  }
  return pattern;
}

/// The flops of the loops below.
double flops_by_axes(const std::vector<Monomial>& terms, const Grid& grid, double functions) {
  double flops = 0;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    std::set<Pattern> left;
    for (const Monomial& term : terms) {
      const Pattern pattern = pattern_of(term, grid.dimension);
      left.emplace(pattern.begin() + axis, pattern.end());
    }
    flops += 2 * static_cast<double>(left.size()) * std::pow(functions, axis + 1) *
             std::pow(grid.points.size(), grid.dimension - axis);
  }
  return flops;
}

/// The one term that fold_derivatives leaves.
Monomial of_value(const Monomial& term, const Scalar& factor) {
  Terminal test = *term.test.terminal();
  test.derivative = {};
  return {test, 1.0, factor};
}

/// The flops with fold_derivatives first. Infinite where that does not apply.
double flops_when_folded(const std::vector<Monomial>& terms, const Grid& grid, double functions) {
  const auto points = static_cast<double>(grid.points.size());
  double flops = flops_by_axes({of_value(terms[0], 1.0)}, grid, functions);
  for (const Monomial& term : terms) {
    const int order = term.test.terminal()->order();
    if (term.trial.terminal() || order > 1 || points < functions)
      return std::numeric_limits<double>::infinity();
    flops += 2 * order * std::pow(points, grid.dimension + 1);
  }
  return flops;
}

/// The loops over the test and trial functions of each axis, one inside the other.
class AxisLoops {
 public:
  AxisLoops(const TensorBlock& block, const Grid& grid, bool symmetric, Tables& tables)
      : block_(block),
        grid_(grid),
        tables_(tables),
        triangular_(symmetric && block.test == block.trial),
        test_(as_product(basis_of(*block.terms[0].test.terminal())).value()),
        trial_(block.terms[0].trial.terminal() ? as_product(basis_of(*block.terms[0].trial.terminal()))
                                               : std::nullopt) {}

  ir::Statement from(int axis, const std::vector<Partial>& partials) {
    const auto points = static_cast<int>(grid_.points.size());
    const auto others = static_cast<int>(std::lround(std::pow(points, grid_.dimension - 1 - axis)));
    const bool last = axis + 1 == grid_.dimension;

    // Terms that differ only along this axis are added here, and cost as one from now on.
    std::map<Pattern, Scalar> sums;
    for (const auto& [pattern, at] : partials) {
      const TableView table = table_for(pattern.front());
      Scalar sum;
      for (int q = 0; q < points; ++q) {
        ir::Subscripts entry{ir::i.along(axis), q};
        if (trial_) entry.emplace(entry.begin() + 1, ir::j.along(axis));
        sum += table(entry) * at(last ? ir::Subscript(q) : ir::n + q * others);
      }
      sums[{pattern.begin() + 1, pattern.end()}] += sum;
    }

    ir::Block body;
    if (last) {
      const ir::Subscript column = trial_ ? function_at(*trial_, block_.trial, ir::j) : 0;
      body.emplace_back(ir::Add{function_at(test_, block_.test, ir::i), column, sums.begin()->second});
    } else {
      const std::string array = concat("sum", axis);
      std::vector<Partial> next;
      ir::Block stores;
      for (const auto& [pattern, sum] : sums) {
        const ir::Reference row = ir::local(array)[static_cast<int>(next.size())];
        stores.emplace_back(ir::Assign{row[ir::n], sum});
        next.push_back({pattern, [row](const ir::Subscript& place) { return ir::read(row[place]); }});
      }
      body = {ir::Array{array, {static_cast<int>(next.size()), others}},
              ir::For{ir::n,
                      others,
                      std::move(stores),
                      {},
                      ir::unroll_if(axis + 2 == grid_.dimension && others <= 4)},
              from(axis + 1, next)};
    }
    if (trial_) body = {columns(axis, std::move(body))};
    return ir::For{ir::i.along(axis), test_.extent, std::move(body), places_asked_for()};
  }

 private:
  [[nodiscard]] ir::For columns(int axis, ir::Block body) const {
    const int extent = trial_.value().extent;
    // Where i0 = j0 both entries of a pair are handed out, which does no harm in a single pass.
    if (axis == 0 && triangular_)
      return {ir::j.along(0), extent, std::move(body), ir::FromDiagonal{ir::i.along(0)}};
    return {ir::j.along(axis),
            extent,
            std::move(body),
            {},
            ir::unroll_if(axis + 1 == grid_.dimension && extent <= 3)};
  }

  ir::PlacesAskedFor places_asked_for() {
    std::vector<int> places(test_.function_at.size() * grid_.dimension);
    for (int n = 0; n < std::ssize(test_.function_at); ++n) {
      for (int a = grid_.dimension - 1, rest = n; a >= 0; --a, rest /= test_.extent) {
        places[test_.function_at[n] * grid_.dimension + a] = rest % test_.extent;
      }
    }
    return {block_.test.range(), tables_.indices("place_of", "Where each basis function stands",
                                                 {block_.test.count, grid_.dimension}, places)};
  }

  ir::Subscript function_at(const ProductBasis& basis, const DofSlice& slice, ir::Variable variable) {
    ir::Lookup function{declare_function_at(basis, grid_.dimension, tables_), {}};
    for (int axis = 0; axis < grid_.dimension; ++axis) function.at.emplace_back(variable.along(axis));
    return slice.position(function);
  }

  TableView table_for(std::array<int, 2> orders) {
    const std::size_t points = grid_.points.size();
    const std::size_t columns = trial_ ? trial_->extent : 1;
    const std::vector<double> v = test_.tabulate(grid_.points, orders[0]);
    const std::vector<double> u =
        trial_ ? trial_->tabulate(grid_.points, orders[1]) : std::vector<double>(points, 1);
    Shape shape{test_.extent, static_cast<int>(points)};
    if (trial_) shape.insert(shape.begin() + 1, trial_->extent);
    return tables_.make(concat("weighted_d", orders[0], trial_ ? concat("_d", orders[1]) : ""),
                        "Along one axis: derivatives of the arguments' functions, times each point's weight",
                        anywhere, shape, [&](const Where&, std::span<double> table) {
                          for (std::size_t n = 0; n < table.size(); ++n) {
                            const std::size_t q = n % points;
                            table[n] = grid_.weights[q] * v[q * test_.extent + n / points / columns] *
                                       u[q * columns + n / points % columns];
                          }
                        });
  }

  const TensorBlock& block_;
  const Grid& grid_;
  Tables& tables_;
  bool triangular_;
  ProductBasis test_;
  std::optional<ProductBasis> trial_;
};

}  // namespace

double sum_factorised_flops(const std::vector<Monomial>& monomials, const Grid& grid, bool symmetric) {
  double flops = 0;
  for (const auto& [test, trial, terms] : split_into_blocks(monomials)) {
    double functions = 1;
    for (const Scalar& argument : {terms[0].test, terms[0].trial}) {
      if (!argument.terminal()) continue;
      const auto product = as_product(basis_of(*argument.terminal()));
      if (!product || argument.terminal()->pin) return std::numeric_limits<double>::infinity();
      functions *= product->extent;
    }
    const double share = !symmetric || test < trial ? 1
                         : test == trial            ? 0.5 + 0.5 / std::sqrt(functions)
                                                    : 0;
    flops +=
        share * std::min(flops_by_axes(terms, grid, functions), flops_when_folded(terms, grid, functions));
  }
  return flops;
}

void sum_factorise(TensorBlock block, const Grid& grid, Tables& tables, Names& names, ir::Kernel& kernel) {
  const int functions = as_product(basis_of(*block.terms[0].test.terminal())).value().extent;
  if (flops_when_folded(block.terms, grid, functions) < flops_by_axes(block.terms, grid, functions)) {
    const ir::Reference folded{ir::Storage::factors, names.take("folded")};
    kernel.factors.push_back(
        {folded.name, {size_of(Shape(grid.dimension, static_cast<int>(grid.points.size())))}});
    ir::append(kernel.prepare, fold_derivatives(block.terms, folded, grid, tables));
    block.terms = {of_value(block.terms[0], ir::read(folded[ir::q]))};
  }

  std::vector<Partial> partials;
  partials.reserve(block.terms.size());
  for (const Monomial& term : block.terms) {
    partials.push_back({pattern_of(term, grid.dimension), [&term](const ir::Subscript& place) {
                          return ir::substitute(term.factor, ir::q, place);
                        }});
  }
  const bool symmetric = kernel.signature.symmetric;
  const ir::Statement loops = AxisLoops(block, grid, symmetric, tables).from(0, partials);
  kernel.rows.push_back(symmetric && block.trial < block.test ? ir::If{ir::NotMirrored{}, {loops}} : loops);
}

}  // namespace weakform
