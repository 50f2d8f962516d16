#include <weakform/runtime/space/interpolant.hpp>

#include <utility>

#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/evaluation.hpp>
#include <weakform/runtime/space/ghosts.hpp>
#include <weakform/runtime/space/samples.hpp>

namespace weakform {
namespace {

std::string describe_values(const FunctionSpace& space) {
  const Shape shape = space.value_shape();
  return concat(
      "the space ", space.element().name(), ", whose values ",
      shape.empty() ? "are scalars." : concat("have shape ", describe(shape), "."),
      shape.empty() || space.element().num_parts() == 0 ? "" : " To set one part, select it with sub(i).");
}

void interpolate_uniform(std::span<const double> components, const FunctionSpace& space,
                         const InterpolationPlan& plan, Array<double>& out) {
  const Samples samples(space, plan);
  std::vector<double> values;
  values.reserve(components.size() * samples.size());
  for (const double component : components) values.insert(values.end(), samples.size(), component);
  samples.interpolate(std::move(values), out);
}

/// From a function with the same mesh and element, of which either may be a part.
void copy_dofs(const Function& source, const FunctionSpace& space, const InterpolationPlan& plan,
               Array<double>& out) {
  if (plan.whole && source.space() == space) return out.copy(source.values());
  update_ghosts(source);
  const CellDofs from(source.space());
  const auto values = source.values().read();
  std::vector<double> dofs;
  dofs.reserve(plan.targets.size());
  for (const Index cell : plan.cells.read())
    for (int k = 0; k < from.size(); ++k) dofs.push_back(from.sign(cell, k) * values[from.dof(cell, k)]);
  set_targets(plan, dofs, out);
}

void interpolate_function(const Function& source, const FunctionSpace& space, const InterpolationPlan& plan,
                          Array<double>& out) {
  const FunctionSpace& from = source.space();
  if (from.mesh() == space.mesh() && from.element() == space.element())
    return copy_dofs(source, space, plan, out);
  if (from.mesh().gdim() != space.mesh().gdim())
    throw FormError("cannot interpolate a Function on a mesh in ", from.mesh().gdim(),
                    " dimensions into a space on a mesh in ", space.mesh().gdim(), ".");
  require_shape("a Function", from.value_shape(), space);
  if (from.mesh() == space.mesh()) update_ghosts(source);
  const Samples samples(space, plan);
  samples.interpolate(evaluate(source, samples), out);
}

/// The function may itself be collective. So a rank that has no point calls it too, on one of another's.
std::vector<double> call_on_all_ranks(const PointFunction& function, const Samples& samples) {
  struct Probe {
    bool exists;
    std::array<double, 3> x;
  };
  const Mesh& mesh = samples.space().mesh();
  const std::size_t components = size_of(samples.space().value_shape());
  const std::vector<double> coordinates = samples.coordinates();
  const Points x{coordinates, mesh.gdim()};
  Probe mine{x.size() > 0, {}};
  for (int axis = 0; mine.exists && axis < x.gdim; ++axis) mine.x[axis] = x[axis][0];
  const std::vector<Probe> probes = mesh.ranks().gather(mine);

  std::vector<double> values(components * x.size());
  if (mine.exists) {
    function(x, values);
  } else if (const auto other = std::ranges::find(probes, true, &Probe::exists); other != probes.end()) {
    std::vector<double> unused(components);
    function({std::span(other->x).first(x.gdim), x.gdim}, unused);
  }
  return values;
}

/// For the real parts of a complex plan's targets, or for the imaginary ones.
InterpolationPlan half_of(const InterpolationPlan& plan, std::size_t part) {
  const auto every_other = [part]<class T>(const Array<T>& all) {
    Array<T> half(all.size() / 2);
    for (std::size_t k = part; T& value : half.overwrite()) value = all.read()[std::exchange(k, k + 2)];
    return half;
  };
  return {plan.cells, every_other(plan.targets), every_other(plan.signs), false, plan.sides};
}

Interpolant of_values(const Constant& constant, std::size_t first, std::size_t step) {
  return Interpolant([=](const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out) {
    require_shape("a Constant", constant.shape(), space);
    std::vector<double> components;
    for (std::size_t k = first; k < constant.values().size(); k += step)
      components.push_back(constant.values()[k]);
    interpolate_uniform(components, space, plan, out);
  });
}

}  // namespace

Interpolant Interpolant::for_any_space(Apply apply) {
  Interpolant result(std::move(apply));
  result.knows_complex_ = true;
  return result;
}

Interpolant Interpolant::complex(Interpolant real, Interpolant imaginary) {
  return for_any_space([parts = std::array{std::move(real), std::move(imaginary)}](
                           const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out) {
    require_complex(space);
    // Either part may be refused, or read what the other sets.
    Array<double> both(out.size());
    both.copy(out);
    parts[0](space.real_part(), half_of(plan, 0), both);
    parts[1](space.imaginary_part(), half_of(plan, 1), both);
    out.copy(both);
  });
}

void Interpolant::operator()(const FunctionSpace& space, const InterpolationPlan& plan,
                             Array<double>& out) const {
  knows_complex_ || !space.element().is_complex() ? apply_(space, plan, out)
                                                  : complex(*this, 0.0)(space, plan, out);
}

void require_complex(const FunctionSpace& space) {
  if (!space.element().is_complex())
    throw FormError("cannot interpolate complex values into the real space ", space.element().name(),
                    ". Take real() or imag(), or give the space dtype=complex.");
}

void require_shape(std::string_view what, const Shape& shape, const FunctionSpace& space) {
  if (shape != space.value_shape())
    throw FormError("cannot interpolate ", what, " of shape ", describe(shape), " into ",
                    describe_values(space));
}

Interpolant::Interpolant(double value)
    : apply_([value](const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out) {
        interpolate_uniform(std::vector(size_of(space.value_shape()), value), space, plan, out);
      }) {}

Interpolant::Interpolant(std::vector<double> components)
    : apply_([components = std::move(components)](const FunctionSpace& space, const InterpolationPlan& plan,
                                                  Array<double>& out) {
        if (std::ssize(components) != size_of(space.value_shape()))
          throw FormError("cannot interpolate the ", components.size(), " components (", join(components),
                          ") into ", describe_values(space));
        interpolate_uniform(components, space, plan, out);
      }) {}

Interpolant::Interpolant(const Constant& constant)
    : Interpolant(constant.is_complex() ? complex(of_values(constant, 0, 2), of_values(constant, 1, 2))
                                        : of_values(constant, 0, 1)) {}

Interpolant::Interpolant(const Function& function)
    : Interpolant(function.space().element().is_complex()
                      ? complex(function.real_part(), function.imaginary_part())
                      : Interpolant(Apply(std::bind_front(interpolate_function, function)))) {}

Interpolant::Interpolant(PointFunction function)
    : apply_([function = std::move(function)](const FunctionSpace& space, const InterpolationPlan& plan,
                                              Array<double>& out) {
        const Samples samples(space, plan);
        samples.interpolate(call_on_all_ranks(function, samples), out);
      }) {}

}  // namespace weakform
