#include <weakform/bridge/adjoint/form_adjoint.hpp>

#include <weakform/compiler/language/fixed_rules.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/solve/mass.hpp>
#include <weakform/runtime/solve/place.hpp>

namespace weakform {
namespace {

/// A linear form that vanishes at the solution, which it reads from `solution`.
Form residual_at(const Function& solution, const Equation& equation, const Function& u) {
  const Form left = with_fixed_rules(equation.left), right = with_fixed_rules(equation.right);
  if (left.rank() == 2) return action(left, solution) - right;
  return replace(left - right, {{u, solution}});
}

/// Complex values are pairs of real ones here, and the product of two such vectors is the real part of
/// theirs.
Form real_part_of(const Form& functional) {
  std::vector<Integral> integrals = functional.integrals();
  for (Integral& integral : integrals) integral.integrand = integral.integrand.real();
  return {std::move(integrals), functional.context()};
}

Form l2_product(const Function& f, const Function& g) {
  if (!f.space().spans_meshes()) return integrate(inner(f, g), dx, {});
  Form sum;
  for (int i = 0; i < f.space().element().num_parts(); ++i) sum += l2_product(f.sub(i), g.sub(i));
  return sum;
}

/// Sets `excess` to the member of the span whose L2 product with each of `basis` is that of `load`.
void set_excess(const Function& excess, std::span<const Function> basis, const Array<double>& load) {
  using namespace solver;
  const FunctionSpace& space = excess.space();
  const Place host{{}, space.mesh().ranks()};
  std::vector<Values> directions;
  for (const Function& member : basis) directions.push_back(copy_of({space, member.values(), host}));
  std::vector<Values> weights = mass_times(space, directions);
  Values sum(space, excess.values(), host);
  set(sum, 0.0);
  for (std::size_t k = 0; k < directions.size(); ++k) {
    const double before = dot(weights[k], directions[k]);
    for (std::size_t j = 0; j < k; ++j) {
      const double overlap = dot(weights[j], directions[k]);
      add(-overlap, directions[j], directions[k]);
      add(-overlap, weights[j], weights[k]);
    }
    const double square = dot(weights[k], directions[k]);
    const double scale = square > 1e-20 * before ? 1 / std::sqrt(square) : 0;
    set(directions[k], {scale, directions[k]});
    set(weights[k], {scale, weights[k]});
    add(dot(directions[k], {space, load, host}), directions[k], sum);
  }
}

}  // namespace

FormAdjoint::FormAdjoint(const Form& form, const AssemblyOptions& options)
    : functional_(with_fixed_rules(form)), options_(options) {
  if (form.rank() == 0) return;
  weights_.emplace(function_space_of(form.arguments()[0]->space()));
  functional_ = real_part_of(action(functional_, *weights_));
}

void FormAdjoint::seed(const Sensitivity& by_result) {
  if (weights_) return weights_->values().copy(by_result.values().array());
  factor_ = by_result.values().read()[0];
}

FormAdjoint::Derivative FormAdjoint::derive(const Tracked& input) const {
  if (const auto* function = std::get_if<Function>(&input.subject()))
    return {compile(derivative(functional_, *function))};
  if (const auto* constant = std::get_if<Constant>(&input.subject())) {
    const Constant direction(constant->mesh(), std::vector<double>(constant->values().size()),
                             constant->shape());
    return {compile(derivative(functional_, *constant, Expr(direction))), direction};
  }
  return {compile(derivative(functional_, SpatialCoordinate(input.mesh())))};
}

Sensitivity FormAdjoint::by(const Tracked& input) {
  auto found = derivatives_.find(input.identity());
  if (found == derivatives_.end()) found = derivatives_.emplace(input.identity(), derive(input)).first;
  const auto& [form, direction] = found->second;
  if (!direction) {
    Sensitivity result(form.spaces[0], assemble_vector(form, options_).values(),
                       solver::place_of(form, options_));
    if (factor_ != 1) solver::set(result.values(), {factor_, result.values()});
    return result;
  }
  std::vector<double> slopes;
  for (double& component : direction->values()) {
    std::ranges::fill(direction->values(), 0.0);
    component = 1;
    slopes.push_back(factor_ * assemble_scalar(form, options_));
  }
  return Sensitivity(slopes);
}

EquationAdjoint::EquationAdjoint(const Equation& equation, const Function& u, std::vector<Function> nullspace,
                                 const AssemblyOptions& options)
    : options_(options),
      solution_(u.space()),
      multiplier_(function_space_of(equation.left.arguments()[0]->space())),
      residual_(residual_at(solution_, equation, u)),
      nullspace_(std::move(nullspace)),
      excesses_(nullspace_.empty() ? std::vector<Function>()
                                   : std::vector{Function(u.space()), Function(u.space())}),
      derivatives_(lagrangian(), options) {}

Form EquationAdjoint::lagrangian() const {
  Form of_equation = -real_part_of(action(residual_, multiplier_));
  if (nullspace_.empty()) return of_equation;
  // The solution is orthogonal to the null space, and the load is balanced, in an inner product of the mesh.
  return of_equation +
         real_part_of(l2_product(excesses_[0], multiplier_) - l2_product(excesses_[1], solution_));
}

void EquationAdjoint::find_excesses(const Sensitivity& by_solution) {
  if (nullspace_.empty()) return;
  if (solution_.space().element().is_complex())
    throw FormError(
        "a complex problem with a null space has no gradient by its mesh or its boundary values.");
  set_excess(excesses_[0], nullspace_, assemble_vector(compile(residual_), options_).values());
  set_excess(excesses_[1], nullspace_, by_solution.values().array());
}

Sensitivity EquationAdjoint::by(const Tracked& input, const Sensitivity& by_solution) {
  if (std::holds_alternative<Mesh>(input.subject())) find_excesses(by_solution);
  return derivatives_.by(input);
}

Sensitivity EquationAdjoint::by_load() const {
  return {multiplier_.space(), Tracked(multiplier_).save().values};
}

Sensitivity EquationAdjoint::by_fixed_values(const Sensitivity& by_solution) {
  find_excesses(by_solution);
  Sensitivity result = derivatives_.by(Tracked(solution_));
  result.add(by_solution);
  return result;
}

}  // namespace weakform
