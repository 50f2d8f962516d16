#include <weakform/compiler/schedule/schedule.hpp>

#include <algorithm>
#include <deque>
#include <numeric>

#include <weakform/compiler/schedule/facet_dofs.hpp>
#include <weakform/compiler/schedule/pieces.hpp>
#include <weakform/compiler/schedule/prepare.hpp>
#include <weakform/compiler/schedule/rows.hpp>
#include <weakform/compiler/schedule/sum_factorise.hpp>

namespace weakform {
namespace {

/// What the stages of one kernel share while they are built.
struct SharedByStages {
  explicit SharedByStages(const ReferenceIntegrand& integrand)
      : tables(names), preparation(integrand, tables, names) {}

  Names names;
  Tables tables;
  Preparation preparation;
};

kernel::Signature signature_of(const ReferenceIntegrand& integrand) {
  if (integrand.stores)
    return {
        .rank = 1, .entity = integrand.entity, .test = {.width = integrand.stored.total()}, .stores = true};
  kernel::Signature signature{static_cast<int>(integrand.elements.size()), integrand.entity};
  if (signature.rank > 0) signature.test = layout_of(integrand.elements[0], integrand.domain.gdim());
  if (signature.rank > 1) signature.trial = layout_of(integrand.elements[1], integrand.domain.gdim());
  signature.symmetric = integrand.symmetric;
  signature.stored = integrand.stored.total();
  return signature;
}

/// The total weight of each sample, over `divisor`.
TableView weight_table(const Sampling& sampling, const PointSet& samples, double divisor, Tables& tables) {
  return tables.make("weight", divisor == 1 ? "Of each point" : "Each point's share of the mean",
                     {1, 1, 1, samples.passes(), samples.per_pass()}, {},
                     [&](const Where& where, std::span<double> total) {
                       if (samples.index(where) >= samples.size()) return;
                       for (const auto& [q, weight] : sampling.weights[samples.index(where)])
                         total[0] += weight / divisor;
                     });
}

/// With no loop at all: each sample of a factor counts as a constant factor of its own.
void write_out(const Choice& choice, Cell cell, SharedByStages& shared, ir::Kernel& kernel) {
  PointSet quadrature(cell, Entity::cell, choice.rule.points);
  std::deque<PointSet> points;
  std::map<std::pair<DofSlice, DofSlice>, std::pair<TensorBlock, std::vector<ReferenceTensor>>> parts;
  const auto add = [&](std::vector<Monomial> terms, const Sampling& sampling, int m) {
    PointSet& here = points.emplace_back(PointSet::one_of(cell, sampling.points, m));
    for (Monomial& term : terms) term.factor = shared.preparation.on_cell(term.factor, here);
    for (const TensorBlock& block : split_into_blocks(terms)) {
      auto& [any, tensors] = parts[{block.test, block.trial}];
      any = block;
      tensors.push_back(integrate_basis(block, quadrature, here, {sampling.weights[m]}, shared.tables));
    }
  };
  add(choice.constant, {{choice.rule.points[0]}, sample_polynomial(choice.rule, 0, 0).weights}, 0);
  for (int m = 0; m < std::ssize(choice.sampling.points); ++m) add(choice.varying, choice.sampling, m);
  shared.preparation.finish(kernel, false);

  std::vector<BlockSchedule> blocks;
  for (const auto& [slices, part] : parts)
    blocks.push_back({slices.first, slices.second, sum_of(part.second, part.first, shared.tables)});
  kernel.rows = unrolled_rows(blocks, kernel.signature);
}

void schedule_integral(const ReferenceIntegrand& integrand, const Budget& budget, SharedByStages& shared,
                       ir::Kernel& kernel) {
  const Choice choice = choose_schedule(integrand, budget);
  const Cell cell = integrand.domain.cell();
  PointSet quadrature(cell, integrand.entity, choice.rule.points);
  PointSet samples(cell, integrand.entity, choice.sampling.points, choice.passes);
  kernel.signature.passes = choice.passes;
  kernel.summary = describe(choice);
  if (choice.written_out) return write_out(choice, cell, shared, kernel);

  if (choice.grid) shared.preparation.use_grid(*choice.grid);
  std::vector<Monomial> on_cell;
  std::vector<Monomial> at_points;
  const double measure = std::reduce(choice.rule.weights.begin(), choice.rule.weights.end());
  const TableView shares = weight_table(choice.sampling, samples, measure, shared.tables);
  for (const auto& [v, u, factor] : choice.constant)
    on_cell.push_back({v, u, shared.preparation.on_cell(factor, samples)});
  for (const auto& [v, u, factor] : choice.summed)
    on_cell.push_back({v, u, shared.preparation.summed(factor, samples, shares)});
  // The other contractions have the weights in their tables.
  const auto weights = choice.contraction == Contraction::two_steps
                           ? std::optional(weight_table(choice.sampling, samples, 1, shared.tables))
                           : std::nullopt;
  for (const auto& [v, u, factor] : choice.varying)
    at_points.push_back({v, u, shared.preparation.at_points(factor, samples, weights)});
  shared.preparation.finish(kernel, budget.row_in_registers);

  std::map<std::pair<DofSlice, DofSlice>, BlockSchedule> by_slices;
  const auto schedule_of = [&](const TensorBlock& block) -> BlockSchedule& {
    return by_slices.try_emplace({block.test, block.trial}, BlockSchedule{block.test, block.trial})
        .first->second;
  };
  const Sampling whole_cell = sample_polynomial(choice.rule, 0, 0);
  for (const TensorBlock& block : split_into_blocks(on_cell)) {
    const PointSet once(cell, integrand.entity, whole_cell.points);
    schedule_of(block).on_cell = integrate_basis(block, quadrature, once, whole_cell.weights, shared.tables);
  }
  for (const TensorBlock& block : split_into_blocks(at_points)) {
    if (choice.contraction == Contraction::sum_factorised) {
      sum_factorise(block, choice.grid.value(), shared.tables, shared.names, kernel);
    } else if (choice.contraction == Contraction::two_steps) {
      schedule_of(block).in_two_steps = in_two_steps(block, samples, shared.tables);
    } else {
      schedule_of(block).at_points =
          integrate_basis(block, quadrature, samples, choice.sampling.weights, shared.tables);
    }
  }

  std::vector<BlockSchedule> blocks;
  blocks.reserve(by_slices.size());
  for (auto& [slices, block] : by_slices) blocks.push_back(std::move(block));
  ir::append(kernel.rows, can_unroll(blocks, kernel.signature, budget.unrolled_products)
                              ? unrolled_rows(blocks, kernel.signature)
                              : looped_rows(blocks, kernel.signature, samples.per_pass(),
                                            budget.row_in_registers, shared.names));
}

/// The dofs of a basis as weighted sums of a function's values at its interpolation points, or at those
/// `on_facet`.
ReferenceTensor interpolation_matrix(const TensorBlock& block, const Basis& basis, const PointSet& points,
                                     const std::optional<FacetDofs>& on_facet, Tables& tables) {
  const int components = static_cast<int>(block.terms.size());
  const auto fill = [&](const Where& where, std::span<double> matrix) {
    for (int n = 0; n < basis.size * components; ++n) {
      const int dof = n / components, component = block.terms[n % components].test.terminal()->component;
      matrix[n] = on_facet ? on_facet->weight(where.facet, where.point, dof, component)
                           : basis.interpolation(where.point, dof, component);
    }
  };
  std::vector<Scalar> factors;
  std::ranges::transform(block.terms, std::back_inserter(factors), &Monomial::factor);
  return {factors, tables.make("interpolation", "What each value adds to each dof",
                               points.extents(Side::none, Side::none), {basis.size, components}, fill)};
}

void schedule_interpolation(const ReferenceIntegrand& integrand, SharedByStages& shared, ir::Kernel& kernel) {
  std::deque<PointSet> points;
  std::deque<std::optional<FacetDofs>> on_facet;
  for (const Field& field : integrand.elements[0].fields()) {
    auto& facet = on_facet.emplace_back();
    if (integrand.entity != Entity::cell) facet.emplace(*field.basis);
    points.emplace_back(field.basis->cell, integrand.entity, facet ? facet->points() : field.basis->points);
  }
  std::vector<Monomial> values;
  for (const auto& [v, u, factor] : integrand.monomials) {
    PointSet& at = points[v.terminal()->field];
    if (at.size() > 0) values.push_back({v, u, shared.preparation.at_points(factor, at)});
  }
  shared.preparation.finish(kernel, false);
  kernel.summary = "The expression is computed at the element's interpolation points.";

  for (const TensorBlock& block : split_into_blocks(values)) {
    const Terminal& test = *block.terms[0].test.terminal();
    const Basis& basis = basis_of(test);
    const auto& facet = on_facet[test.field];
    const int count = points[test.field].size();
    const std::vector<int> nodes = facet ? facet->nodes() : std::vector<int>();
    if (facet ? !nodes.empty() : basis.nodal) {
      ir::Subscript node = ir::q;
      if (facet) {
        const Shape extents{static_cast<int>(nodes.size()) / count, count};
        node = ir::Lookup{shared.tables.indices("node", "Those of each facet", extents, nodes),
                          {ir::facet, ir::q}};
      }
      kernel.rows.emplace_back(
          ir::over_points(count, {ir::Add{block.test.position(node), 0, block.terms[0].factor}}));
    } else {
      const BlockSchedule moments{
          block.test, block.trial, std::nullopt,
          interpolation_matrix(block, basis, points[test.field], facet, shared.tables)};
      ir::append(kernel.rows, looped_rows({moments}, kernel.signature, count, false, shared.names));
    }
  }
}

void schedule_store(const ReferenceIntegrand& integrand, const Budget& budget, SharedByStages& shared,
                    ir::Kernel& kernel) {
  const auto& [constant, means, varying] = integrand.stores.value();
  const StoredLayout& layout = integrand.stored;
  const Quadrature rule = quadrature_of(integrand);
  PointSet points(integrand.domain.cell(), integrand.entity, rule.points);
  if (const auto grid = grid_for(integrand, rule, layout.per_point, budget))
    shared.preparation.use_grid(*grid);
  const double measure = std::reduce(rule.weights.begin(), rule.weights.end());
  const TableView shares = weight_table(sample_at_quadrature_points(rule), points, measure, shared.tables);

  int place = 0;
  for (const Scalar& factor : constant)
    kernel.rows.emplace_back(ir::Add{place++, 0, shared.preparation.on_cell(factor, points)});
  for (const Scalar& factor : means)
    kernel.rows.emplace_back(ir::Add{place++, 0, shared.preparation.summed(factor, points, shares)});
  ir::Block at_point;
  for (const Scalar& factor : varying)
    at_point.emplace_back(
        ir::Add{layout.per_point * ir::q + place++, 0, shared.preparation.at_points(factor, points)});
  if (!at_point.empty()) kernel.rows.emplace_back(ir::over_points(layout.points, std::move(at_point)));
  shared.preparation.finish(kernel, false);
  kernel.summary = concat("The factors of a bilinear form: ", layout.per_item, " once, and ",
                          layout.per_point, " at each quadrature point.");
}

}  // namespace

ir::Kernel schedule_loops(const ReferenceIntegrand& integrand, const Budget& budget) {
  SharedByStages shared(integrand);
  ir::Kernel kernel{signature_of(integrand)};
  const auto nodes_of = [&](int argument, int number) {
    const Field& field = integrand.elements[argument].fields()[number];
    return kernel::Nodes{field.first_dof, field.basis->size, field.copies};
  };
  for (const auto& [test, trial] : joined_fields(integrand).value_or(FieldPairs()))
    kernel.pairs.push_back({nodes_of(0, test), nodes_of(1, trial)});
  kernel.precision = integrand.precision;
  if (integrand.stores) {
    schedule_store(integrand, budget, shared, kernel);
  } else if (integrand.quadrature_degree) {
    schedule_integral(integrand, budget, shared, kernel);
  } else {
    kernel.signature.test.signs = false;  // the plan has its own
    schedule_interpolation(integrand, shared, kernel);
  }
  kernel.prepare = cut_into_pieces(std::move(kernel.prepare), shared.names);
  kernel.tables = shared.tables.declared();
  return kernel;
}

}  // namespace weakform
