#include <weakform/runtime/space/function.hpp>

#include <algorithm>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/space/probing.hpp>

namespace weakform {

struct Function::State {
  std::string name;
  Array<double> values;
};

Function::Function(const FunctionSpace& space, std::string name)
    : space_(space.path().empty() ? space : space.collapse()),
      state_(std::make_shared<State>(State{std::move(name), Array<double>(space_.dofmap().size())})) {
  state_->values.zero();
}

Function Function::kept_by_mesh(const FunctionSpace& space, const std::string& name,
                                const std::function<void(const Function&)>& fill) {
  // The mesh keeps only the state, since the space would keep the mesh.
  const auto make = [&] {
    const Function function(space, name);
    fill(function);
    return function.state_;
  };
  const std::pair key(space.element(), name);
  return {space, *space.mesh().source().derived<std::shared_ptr<State>>(key, make)};
}

const FunctionSpace& Function::space() const { return space_; }
const std::string& Function::name() const { return state_->name; }
Array<double>& Function::values() const { return state_->values; }
const void* Function::identity() const { return state_.get(); }
Function Function::sub(int i) const { return {space_.sub(i), state_}; }
Function Function::real_part() const { return {space_.real_part(), state_}; }
Function Function::imaginary_part() const { return {space_.imaginary_part(), state_}; }
Function Function::whole() const { return {space_.whole(), state_}; }
Function Function::collapse() const { return Function(space_, name()).assign(*this); }

View<double> Function::array() const {
  if (!space_.path().empty())
    throw FormError(
        "a part of a function has no array of its own: its values lie among the whole function's. ",
        "Use collapse() for a copy that has one, and interpolate() to set the part.");
  return values().view(space_.dofmap().owned_size());
}

Function& Function::interpolate(const Interpolant& value) {
  const Activity timed("interpolate");
  value(space_, *interpolation_plan(space_), values());
  values().publish();
  return *this;
}

Function& Function::interpolate(const Interpolant& value, const std::vector<Tag>& cells) {
  const Activity timed("interpolate");
  const auto plan = space_.dofmap().source.derived<InterpolationPlan>(
      std::pair(space_.path(), cells),
      [&] {
        return plan_in_cells(space_, space_.mesh().tagged_cells(cells),
                             [&](Index dof) { return dof < space_.dofmap().owned_size(); });
      },
      {{}, space_.mesh().tags_version()});
  value(space_, *plan, values());
  values().publish();
  return *this;
}

Function& Function::assign(const Function& other) {
  if (other.space_ != space_ || !space_.path().empty()) return interpolate(other);
  values().copy(other.values());
  return *this;
}

std::vector<double> Function::at(std::span<const double> points, Outside outside) const {
  if (!space_.element().is_complex()) return evaluate_at(*this, points, outside);
  const std::vector<double> real = real_part().at(points, outside),
                            imaginary = imaginary_part().at(points, outside);
  std::vector<double> values;
  for (std::size_t k = 0; k < real.size(); ++k) values.insert(values.end(), {real[k], imaginary[k]});
  return values;
}

std::vector<double> Function::at(const Point& point, Outside outside) const {
  const std::span<const double> all(point);
  const int gdim = space_.mesh().gdim();
  // Three numbers that are no Point of this mesh are a list like any other.
  const bool padded = std::ranges::all_of(all.subspan(gdim), [](double x) { return x == 0; });
  return at(padded ? all.first(gdim) : all, outside);
}

}  // namespace weakform
