#include <weakform/bridge/form_terms.hpp>

#include <set>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/compiler/passes/factorise.hpp>

namespace weakform {

bool keeps_its_rule(const IntegralGroup& group) {
  const auto is_sampled = [](const Scalar& node) {
    const Terminal* const terminal = node.terminal();
    return terminal && terminal->symbol->element && basis_of(*terminal).rule;
  };
  return group.written.points || !group.written.rules.is_default() ||
         std::ranges::any_of(post_order(group.integrand), is_sampled);
}

TermTable::TermTable(const Form& a) : gdim_(a.domain().gdim()), spans_meshes_(a.context().spans_meshes) {
  const auto factor_of = [&](const Scalar& argument) {
    const Terminal& terminal = *argument.terminal();
    Factor factor{0, terminal.component, terminal.derivative, terminal.imaginary};
    for (const Field& field : terminal.symbol->element->fields()) {
      const int size = size_of(field.value_shape(gdim_));
      if (factor.component < size) break;
      factor.component -= size;
      ++factor.field;
    }
    return factor;
  };
  for (const IntegralGroup& group : group_integrals(a)) {
    Part& part = parts_.emplace_back(
        Part{keeps_its_rule(group) ? group.measure() : group.written.degree(std::min(group.degree, 2)), {}});
    for (const auto& [test, trial, coefficient] : merge_equal_factors(factorise_arguments(group.integrand)))
      part.entries.push_back({factor_of(test), factor_of(trial), coefficient});
  }
}

FormTerms TermTable::terms(int test_field, int trial_field) const {
  FormTerms terms;
  for (const auto& [measure, entries] : parts_)
    for (const auto& [test, trial, coefficient] : entries) {
      if (test.field != test_field || trial.field != trial_field) continue;
      terms.any = true;
      terms.on_interior_facets |= measure.entity == Entity::interior_facet;
      if (measure.entity != Entity::cell || measure.points) continue;
      const bool none = test.order() + trial.order() == 0, both = test.order() == 1 && trial.order() == 1;
      terms.of_order_zero |= none;
      terms.of_order_one |= !none && !both;
      terms.of_order_two |= both;
      terms.across_components |= both && test.component != trial.component;
    }
  return terms;
}

Form TermTable::cell_integrals(int field, std::optional<int> constraint, const Expr& test) const {
  // The coefficient of `scalar div vector`, where `grad scalar . vector` has the other sign.
  const auto of_divergence = [&](const Factor& scalar, const Factor& vector) -> double {
    if (scalar.field != constraint || vector.field != field || scalar.order() + vector.order() != 1) return 0;
    return (vector.derivative.at(vector.component) - scalar.derivative.at(vector.component)) /
           static_cast<double>(gdim_);
  };
  Form form = test[0] * dx;
  Context context = test.context();
  context.spans_meshes = spans_meshes_;
  for (const auto& [measure, entries] : parts_) {
    if (measure.entity != Entity::cell || measure.points) continue;
    std::array<Scalar, 2> diagonals, couplings;
    std::array<std::set<std::pair<int, Derivative>>, 2> counted;
    for (const auto& [v, u, coefficient] : entries) {
      if (u.imaginary) continue;
      // The imaginary part of a coefficient counts by its size.
      if (v.field == field && u.field == field && v.component == u.component &&
          v.derivative == u.derivative && v.order() < 2) {
        diagonals.at(v.order()) += v.imaginary ? Scalar::apply(Op::abs, coefficient) : coefficient;
        counted.at(v.order()).insert({v.component, v.derivative});
      }
      if (v.imaginary) continue;
      couplings[0] += of_divergence(v, u) * coefficient;
      couplings[1] += of_divergence(u, v) * coefficient;
    }
    Scalar integrand;
    for (int k = 0; k < 2; ++k)
      integrand += diagonals[k] / std::max<double>(counted[k].size(), 1) * test.scalars()[1 + k] +
                   couplings[k] * test.scalars()[3 + k];
    if (!integrand.is(0)) form += Form({{integrand, measure, {}}}, context);
  }
  return form;
}

}  // namespace weakform
