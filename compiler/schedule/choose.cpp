#include <weakform/compiler/schedule/choose.hpp>

#include <algorithm>

#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/schedule/sum_factorise.hpp>

namespace weakform {
namespace {

/// In numbers. A larger reference tensor is slow to compile, and one well beyond the first-level cache is
/// slower to read.
constexpr double largest_table = 1 << 16;
constexpr double largest_fast_table = 1 << 13;
constexpr double slow_table_penalty = 1.5;

struct Work {
  /// For each sample of the factors.
  double by_reference_tensor = 0;
  double table_size = 0;
  /// For each quadrature point.
  double in_two_steps = 0;
};

Work work_of(const std::vector<Monomial>& monomials, const ReferenceIntegrand& integrand) {
  const PointSet facets(integrand.domain.cell(), integrand.entity, {{}});
  Work work;
  for (const auto& [test, trial, terms] : split_into_blocks(monomials)) {
    const double entries = 1.0 * test.count * trial.count;
    const double products = entries * static_cast<double>(distinct_factors(terms).size());
    const Where views = facets.extents(test.side, trial.side);
    work.table_size = std::max(work.table_size, products * views.facet * views.other_facet * views.symmetry);
    if (integrand.symmetric && trial < test) continue;
    const double share = integrand.symmetric && trial == test ? 0.5 + 0.5 / trial.count : 1;
    work.by_reference_tensor += 2 * share * products;
    work.in_two_steps += 2 * (test.count * static_cast<double>(terms.size()) +
                              share * entries * static_cast<double>(distinct_trials(terms).size()));
  }
  return work;
}

/// The nodes that are computed at each point.
std::vector<Scalar> nodes_at_a_point(const Choice& choice, Memo<Degree>& degree) {
  std::vector<Scalar> factors;
  for (const auto* group : {&choice.summed, &choice.varying}) {
    std::ranges::transform(*group, std::back_inserter(factors), &Monomial::factor);
  }
  return post_order(factors, [&](const Scalar& s) { return degree(s).is_constant(); });
}

/// The highest degree of the factors that are sampled, if all are polynomials on a simplex.
std::optional<int> polynomial_degree(const Choice& choice, Cell cell, Memo<Degree>& degree) {
  int highest = 0;
  for (const auto* group : {&choice.summed, &choice.varying}) {
    for (const Monomial& m : *group) {
      if (!degree(m.factor).is_polynomial() || !is_simplex(cell)) return std::nullopt;
      highest = std::max(highest, degree(m.factor).polynomial);
    }
  }
  return highest;
}

double polynomials_up_to(int degree, int dimension) {
  double count = 1;
  for (int d = 1; d <= dimension; ++d) count *= static_cast<double>(degree + d) / d;
  return count;
}

}  // namespace

std::optional<Grid> grid_for(const ReferenceIntegrand& integrand, const Quadrature& rule, int values,
                             const Budget& budget) {
  const Cell cell = integrand.domain.cell();
  if (integrand.entity != Entity::cell || is_simplex(cell) ||
      std::ssize(rule.points) * values > budget.grid_values)
    return std::nullopt;
  return grid_of(rule, dimension_of(cell));
}

Choice choose_schedule(const ReferenceIntegrand& integrand, const Budget& budget) {
  const Cell cell = integrand.domain.cell();
  const bool on_cells = integrand.entity == Entity::cell;
  const int dimension = dimension_of(cell) - (on_cells ? 0 : 1);
  const bool bilinear = integrand.elements.size() == 2;
  Choice choice{quadrature_of(integrand), {}, {}, {}};

  Memo<Degree> degree = degree_estimator();
  for (const Monomial& m : integrand.monomials) {
    const bool flat = degree(m.test).is_constant() && degree(m.trial).is_constant();
    (degree(m.factor).is_constant() ? choice.constant : flat ? choice.summed : choice.varying).push_back(m);
  }
  if (bilinear && work_of(choice.constant, integrand).table_size > largest_table) {
    choice.varying.insert(choice.varying.end(), choice.constant.begin(), choice.constant.end());
    choice.constant.clear();
  }

  const Work work = work_of(choice.varying, integrand);
  double sample = 0;
  int point_values = 0;
  for (const Scalar& node : nodes_at_a_point(choice, degree)) {
    const bool field = node.terminal() && node.terminal()->symbol->element;
    sample += field ? 2 * basis_of(*node.terminal()).size : node.terminal() ? 0 : 1;
    point_values += field ? 1 : 0;
  }
  const auto by_reference_tensor = [&](double samples) {
    const double size = bilinear ? samples * work.table_size : 0;
    if (size > largest_table) return std::numeric_limits<double>::infinity();
    return samples *
           (sample + work.by_reference_tensor * (size > largest_fast_table ? slow_table_penalty : 1));
  };
  const auto points = static_cast<double>(choice.rule.points.size());
  double least = by_reference_tensor(points);
  if (bilinear && points * (sample + work.in_two_steps) < least) {
    least = points * (sample + work.in_two_steps);
    choice.contraction = Contraction::two_steps;
  }
  const std::optional<int> polynomial = polynomial_degree(choice, cell, degree);
  // In a tie the nodes win, since their tables are exact fractions.
  if (polynomial && by_reference_tensor(polynomials_up_to(*polynomial, dimension)) <= least) {
    choice.contraction = Contraction::reference_tensor;
    choice.polynomial_degree = polynomial;
  }
  choice.sampling = choice.polynomial_degree
                        ? sample_polynomial(choice.rule, dimension, *choice.polynomial_degree)
                        : sample_at_quadrature_points(choice.rule);

  const auto samples = static_cast<int>(choice.sampling.points.size());
  const auto factors = static_cast<int>(distinct_factors(choice.varying).size());
  choice.grid = grid_for(integrand, choice.rule, factors + point_values, budget);
  if (choice.grid && choice.constant.empty() && choice.summed.empty() &&
      points * sample + sum_factorised_flops(choice.varying, *choice.grid, integrand.symmetric) < least) {
    choice.contraction = Contraction::sum_factorised;
  }
  const int per_pass = factors == 0 || choice.grid ? samples : std::max(1, budget.factors / factors);
  choice.passes = (samples + per_pass - 1) / per_pass;
  const double products = (samples * (sample + work.by_reference_tensor) +
                           work_of(choice.constant, integrand).by_reference_tensor) /
                          2;
  choice.written_out = on_cells && !choice.grid && choice.passes == 1 && choice.summed.empty() &&
                       choice.contraction == Contraction::reference_tensor &&
                       products <= budget.unrolled_products / 2.0;
  return choice;
}

std::string describe(const Choice& choice) {
  const std::size_t count = choice.sampling.points.size();
  const std::string points =
      choice.polynomial_degree
          ? concat("the ", count, " nodes of a polynomial of degree ", *choice.polynomial_degree)
          : concat(count, " quadrature point", count == 1 ? "" : "s");
  std::vector<std::string> sentences;
  if (!choice.constant.empty()) {
    const bool all = choice.summed.empty() && choice.varying.empty();
    sentences.emplace_back(
        all ? "The factors are constant on a cell: pre-integrated, with no quadrature loop."
            : "Factors that are constant on a cell are pre-integrated.");
  }
  if (!choice.summed.empty())
    sentences.push_back(concat("Factors of constant basis functions are summed over ", points, "."));
  if (!choice.varying.empty()) {
    constexpr std::array ways{"with a reference tensor", "with each argument in turn",
                              "one axis at a time (sum factorisation)"};
    sentences.push_back(concat("Factors that vary are computed at ", points, ", and contracted ",
                               ways.at(static_cast<int>(choice.contraction)),
                               choice.passes > 1 ? concat(", in ", choice.passes, " passes.") : "."));
  }
  return sentences.empty() ? "The integrand vanishes." : join(sentences, " ");
}

}  // namespace weakform
