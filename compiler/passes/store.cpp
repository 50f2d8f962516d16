#include <weakform/compiler/passes/store.hpp>

#include <algorithm>

#include <weakform/compiler/language/degree.hpp>

namespace weakform {

StoredAction store_factors(const std::vector<Monomial>& monomials, const SymbolPtr& operand) {
  Memo<Degree> degree = degree_estimator();
  StoredFactors factors;
  const auto list_for = [&](const Monomial& m) -> std::vector<Scalar>& {
    if (degree(m.factor).is_constant()) return factors.constant;
    return degree(m.test).is_constant() && degree(m.trial).is_constant() ? factors.means : factors.varying;
  };
  const auto find_either_sign = [](const std::vector<Scalar>& list, const Scalar& factor) {
    return std::ranges::find_if(
        list, [&, opposite = -factor](const Scalar& known) { return known == factor || known == opposite; });
  };
  for (const Monomial& m : monomials) {
    std::vector<Scalar>& list = list_for(m);
    if (find_either_sign(list, m.factor) == list.end())
      list.push_back(m.factor.is_negation() ? m.factor[1] : m.factor);
  }

  Monomials action;
  for (const Monomial& m : monomials) {
    const std::vector<Scalar>& list = list_for(m);
    const auto found = find_either_sign(list, m.factor);
    const auto place = (&list == &factors.means ? std::ssize(factors.constant) : 0) + (found - list.begin());
    const Kind kind = &list == &factors.varying ? Kind::stored_at_points : Kind::stored;
    const Scalar stored = Terminal{geometry_symbol(kind, operand->domain.value()), static_cast<int>(place)};
    Terminal value = *m.trial.terminal();
    value.symbol = operand;
    action.add(m.test, 1.0, (*found == m.factor ? stored : -stored) * Scalar(std::move(value)));
  }
  return {std::move(factors), action.terms()};
}

}  // namespace weakform
