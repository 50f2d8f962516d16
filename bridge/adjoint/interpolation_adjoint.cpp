#include <weakform/bridge/adjoint/interpolation_adjoint.hpp>

#include <weakform/bridge/adjoint/cell_transpose.hpp>
#include <weakform/bridge/adjoint/form_adjoint.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

Expr spread_over(const Shape& shape, const Expr& e) {
  if (e.shape() == shape) return e;
  std::vector<Scalar> components(size_of(shape));
  for (std::size_t c = 0; c < components.size(); ++c) components[c] = e.scalars()[e.rank() > 0 ? c : 0];
  return {shape, std::move(components), e.context()};
}

bool is_plain(const FunctionSpace& space) {
  return !space.element().is_complex() && !space.element().fields().front().is_symmetric();
}

/// Whether each dof is a value at a point of a cell, which no other cell shares.
bool has_samples_in_cells(const Element& element) {
  const Basis& basis = *element.fields().front().basis;
  return !element.is_mixed() && !element.is_complex() && basis.nodal && !basis.global &&
         basis.mapping == Mapping::identity && std::ssize(basis.entity_dofs.back()[0]) == basis.size;
}

/// For such an element, the linear form whose vector holds the interpolant's dofs.
Form sampling_form(const Expr& e, const FunctionSpace& space) {
  const Field& field = space.element().fields().front();
  std::vector<double> coordinates;
  for (const ReferencePoint& point : field.basis->points)
    coordinates.insert(coordinates.end(), point.begin(), point.begin() + space.mesh().tdim());
  const Expr v = TestFunction(space);
  Scalar paired;
  for (int copy = 0; copy < field.copies; ++copy) {
    const auto held = std::ranges::find(field.copy_of, copy) - field.copy_of.begin();
    paired += e.scalars()[held] * v.scalars()[held];
  }
  const Scheme each_once(coordinates, std::vector(field.basis->points.size(), 1.0));
  return integrate(Expr({}, {paired}, inner(e, v).context()) / abs(JacobianDeterminant(space.mesh())),
                   dx.scheme(each_once), {});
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

InterpolationAdjoint::InterpolationAdjoint(const Expr& e, const FunctionSpace& space, Backend backend,
                                           std::optional<std::vector<Tag>> cells)
    : e_(spread_over(space.value_shape(), e)), space_(space), backend_(backend) {
  if (space.spans_meshes())
    throw FormError(
        "a gradient cannot pass through an interpolation into a function on several meshes. Interpolate into "
        "its parts.");
  plan_ = !cells ? interpolation_plan(space)
                 : std::make_shared<InterpolationPlan>(
                       plan_in_cells(space, space.mesh().tagged_cells(*cells), [](Index) { return true; }));
}

InterpolationAdjoint::InterpolationAdjoint(const Expr& e, const DirichletBC& condition)
    : e_(spread_over(condition.space().value_shape(), e)), space_(condition.space()), condition_(condition) {}

InterpolationAdjoint::Transpose InterpolationAdjoint::derive(const Tracked& input) const {
  const bool whole = plan_ && plan_->whole;
  if (whole && is_nodewise(e_, space_.element())) {
    if (std::holds_alternative<Mesh>(input.subject()))
      return [input](const Sensitivity&) { return Sensitivity::zero(input); };
    if (is_plain(space_) && (std::holds_alternative<Constant>(input.subject()) || is_plain(input.space())))
      return NodeTranspose(e_, space_, input, backend_);
  }
  if (whole && has_samples_in_cells(space_.element()) && !std::holds_alternative<Mesh>(input.subject())) {
    return [sampling = FormAdjoint(sampling_form(e_, space_), {backend_}),
            input](const Sensitivity& by_result) mutable {
      sampling.seed(by_result);
      return sampling.by(input);
    };
  }
  return [transpose = CellTranspose(e_, space_, input), plan = plan_,
          condition = condition_](const Sensitivity& by_result) {
    const std::span<const double> owned = by_result.values().read();
    if (!condition) return transpose(*plan, owned);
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
  const std::span<double> values = by_result.values().array().modify();
  for (const Index dof : condition_ ? condition_->dofs() : plan_->targets.read())
    if (dof >= 0) values[dof] = 0;
}

}  // namespace weakform
