#include <weakform/bridge/adjoint/interpolation_adjoint.hpp>

#include <weakform/bridge/adjoint/cell_transpose.hpp>
#include <weakform/compiler/language/operators.hpp>

namespace weakform {
namespace {

Expr spread_over(const Shape& shape, const Expr& e) {
  if (e.shape() == shape) return e;
  std::vector<Scalar> components(size_of(shape));
  for (std::size_t c = 0; c < components.size(); ++c) components[c] = e.scalars()[e.rank() > 0 ? c : 0];
  return {shape, std::move(components), e.context()};
}

bool stores_all_components(const FunctionSpace& space) {
  const Field& field = space.element().fields().front();
  return field.copies == size_of(field.shape);
}

/// The transpose of an interpolation that works node by node is another such, and so is compiled too.
class NodeTranspose {
 public:
  NodeTranspose(const Expr& e, const FunctionSpace& space, const Tracked& input, Backend backend)
      : weights_(space),
        of_constant_(std::holds_alternative<Constant>(input.subject())),
        space_(!of_constant_                 ? input.space()
               : space.value_shape().empty() ? space
                                             : space.sub(0).collapse()) {
    const Expr slope = diff(inner(weights_, e), of_constant_ ? Expr(std::get<Constant>(input.subject()))
                                                             : Expr(std::get<Function>(input.subject())));
    if (!of_constant_) slopes_.push_back(as_interpolant(slope, backend));
    for (std::size_t c = 0; of_constant_ && c < slope.scalars().size(); ++c)
      slopes_.push_back(as_interpolant(Expr({}, {slope.scalars()[c]}, slope.context()), backend));
  }

  Sensitivity operator()(const Sensitivity& by_result) const {
    weights_.values().copy(by_result.values().array());
    const auto at_nodes = [&](const Interpolant& slope) {
      Array<double> values(space_.dofmap().size());
      slope(space_, *interpolation_plan(space_), values);
      return Sensitivity(space_, values, by_result.values().place());
    };
    if (!of_constant_) return at_nodes(slopes_[0]);
    solver::Values ones(space_.dofmap().owned_size(), by_result.values().place());
    solver::set(ones, 1.0);
    std::vector<double> sums;
    for (const Interpolant& slope : slopes_) sums.push_back(solver::dot(at_nodes(slope).values(), ones));
    return Sensitivity(sums);
  }

 private:
  Function weights_;
  bool of_constant_;
  FunctionSpace space_;
  std::vector<Interpolant> slopes_;
};

}  // namespace

InterpolationAdjoint::InterpolationAdjoint(const Expr& e, const FunctionSpace& space, Backend backend)
    : e_(spread_over(space.value_shape(), e)), space_(space), backend_(backend) {}

InterpolationAdjoint::InterpolationAdjoint(const Expr& e, const DirichletBC& condition)
    : e_(spread_over(condition.space().value_shape(), e)), space_(condition.space()), condition_(condition) {}

InterpolationAdjoint::Transpose InterpolationAdjoint::derive(const Tracked& input) const {
  if (!condition_ && space_.path().empty() && is_nodewise(e_, space_.element())) {
    if (std::holds_alternative<Mesh>(input.subject()))
      return [input](const Sensitivity&) { return Sensitivity::zero(input); };
    const bool is_constant = std::holds_alternative<Constant>(input.subject());
    if (stores_all_components(space_) && (is_constant || stores_all_components(input.space())))
      return NodeTranspose(e_, space_, input, backend_);
  }
  return [transpose = CellTranspose(e_, space_, input), space = space_,
          condition = condition_](const Sensitivity& by_result) {
    const std::span<const double> owned = by_result.values().read();
    if (!condition) return transpose(*interpolation_plan(space), owned);
    std::vector<double> fixed;
    for (const Index dof : condition->dofs()) fixed.push_back(owned[dof]);
    return transpose(condition->plan(), fixed);
  };
}

Sensitivity InterpolationAdjoint::by(const Tracked& input, const Sensitivity& by_result) {
  auto found = transposes_.find(input.identity());
  if (found == transposes_.end()) found = transposes_.emplace(input.identity(), derive(input)).first;
  return found->second(by_result);
}

void InterpolationAdjoint::clear(Sensitivity& by_result) const {
  const auto plan = condition_ ? nullptr : interpolation_plan(space_);
  const std::span<double> values = by_result.values().array().modify();
  for (const Index dof : condition_ ? condition_->dofs() : plan->targets.read())
    if (dof >= 0) values[dof] = 0;
}

}  // namespace weakform
