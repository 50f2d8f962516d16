#include <weakform/bridge/derived_forms.hpp>

#include <map>

#include <weakform/bridge/form_terms.hpp>
#include <weakform/compiler/language/complex.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/compiler/passes/group.hpp>

namespace weakform {
namespace {

/// The value of a mixed argument in which one field is `part`, and the others vanish.
Expr with_one_field(const Symbol& argument, int field, const Expr& part) {
  if (!argument.element->is_mixed()) return part;
  std::vector<Scalar> components;
  for (int c = 0, next = 0; c < size_of(argument.shape); ++c) {
    const bool kept = source_of(*argument.element, argument.domain->gdim(), c).field == field;
    components.push_back(kept ? part.scalars()[next++] : Scalar(0.0));
  }
  return {argument.shape, std::move(components), part.context()};
}

/// What stands for the gradient in a space's natural inner product.
Form stiffness(const FunctionSpace& space, const Expr& weight) {
  const Expr u = TrialFunction(space), v = TestFunction(space);
  const Basis& basis = *space.element().fields().front().basis;
  if (basis.mapping == Mapping::covariant) return weight * inner(curl(u), curl(v)) * dx;
  if (basis.mapping == Mapping::contravariant) return weight * inner(div(u), div(v)) * dx;
  Form in_cells = basis.degree > 0 ? weight * inner(grad(u), grad(v)) * dx : Form();
  if (basis.continuous) return in_cells;
  // A flux between two cells meets the resistance of each.
  const Domain domain(space.mesh());
  const Expr resistance = CellVolume(domain) / weight;
  const double penalty = 1.5 * (basis.degree + 1) * (basis.degree + 1);
  return in_cells +
         penalty * FacetArea(domain) / (resistance("+") + resistance("-")) * inner(jump(u), jump(v)) * dS;
}

class Derivations : public DerivedForms {
 public:
  explicit Derivations(Form a) : a_(std::move(a)) {}

  [[nodiscard]] FormTerms terms(int test_field, int trial_field) const override {
    return table().terms(test_field, trial_field);
  }

  [[nodiscard]] CompiledOperator as_operator() const override {
    if (!operator_) operator_ = compile_operator(a_);
    return *operator_;
  }

  [[nodiscard]] BilinearForm transposed() const override { return with_derivations(adjoint(a_)); }

  [[nodiscard]] BilinearForm block(int field, const FunctionSpace& space) const override {
    const std::pair key(field, space.element());
    if (!blocks_.contains(key)) blocks_.emplace(key, with_derivations(block_form(field, space)));
    return blocks_.at(key);
  }

  [[nodiscard]] CompiledForm cell_integrals(int field, std::optional<int> constraint) const override {
    const std::pair key(field, constraint);
    if (!integrals_.contains(key)) {
      const FunctionSpace cells(function_space_of(a_.arguments()[1]->space()).field(field).mesh(), "DG", 0,
                                {CellIntegrals::count});
      integrals_.emplace(key, compile(table().cell_integrals(field, constraint, TestFunction(cells))));
    }
    return integrals_.at(key);
  }

  [[nodiscard]] BilinearForm model(const FunctionSpace& space, const Function& weights,
                                   std::optional<int> plus_field) const override {
    const Expr weight(weights);
    Form form = weight[0] * inner(TrialFunction(space), TestFunction(space)) * dx;
    if (weight.shape()[0] > 1) form += stiffness(space, weight[1]);
    if (plus_field && terms(*plus_field, *plus_field).any) form += block_form(*plus_field, space);
    return with_derivations(form);
  }

 private:
  static BilinearForm with_derivations(const Form& form) { return {compile(form), derive_from(form)}; }

  [[nodiscard]] const TermTable& table() const {
    if (!table_) table_.emplace(a_);
    return *table_;
  }

  [[nodiscard]] Form block_form(int field, const FunctionSpace& space) const {
    const std::vector<SymbolPtr> arguments = a_.arguments();
    return replace(a_, {{Expr(arguments[0]), with_one_field(*arguments[0], field, TestFunction(space))},
                        {Expr(arguments[1]), with_one_field(*arguments[1], field, TrialFunction(space))}});
  }

  Form a_;
  // A preconditioner is made again whenever the matrix has changed much, and then finds its launches ready.
  mutable std::optional<TermTable> table_;
  mutable std::optional<CompiledOperator> operator_;
  mutable std::map<std::pair<int, Element>, BilinearForm> blocks_;
  mutable std::map<std::pair<int, std::optional<int>>, CompiledForm> integrals_;
};

}  // namespace

std::shared_ptr<const DerivedForms> derive_from(const Form& a) { return std::make_shared<Derivations>(a); }

std::function<CompiledForm()> finer_rules(const Form& form) {
  return [form, finer = std::optional<Form>()]() mutable {
    if (!finer) {
      std::vector<Integral> integrals;
      for (const IntegralGroup& group : group_integrals(form)) {
        const int degree =
            keeps_its_rule(group) ? group.degree : std::min(group.degree + 4, highest_quadrature_degree);
        integrals.push_back({from_real_part(group.integrand), group.written.degree(degree), {}});
      }
      finer.emplace(std::move(integrals), form.context());
    }
    return compile(*finer);
  };
}

}  // namespace weakform
