#include <weakform/runtime/solve/fields.hpp>

#include <weakform/runtime/space/function.hpp>

namespace weakform::solver {

std::vector<Index> dofs_of(const FunctionSpace& part) {
  std::vector<Index> dofs = part.collapse_map();
  std::ranges::sort(dofs);
  return dofs;
}

std::vector<FunctionSpace> field_spaces(const FunctionSpace& space) {
  if (!space.element().is_mixed()) return {space};
  std::vector<FunctionSpace> fields;
  for (int i = 0; i < space.element().num_parts(); ++i)
    std::ranges::copy(field_spaces(space.sub(i)), std::back_inserter(fields));
  return fields;
}

Positions positions_in_whole(const FunctionSpace& part) { return Positions(part.collapse_map()); }

std::optional<FunctionSpace> coarse_space(const FunctionSpace& fine) {
  const Element& element = fine.element();
  const Field& field = element.fields().front();
  if (element.is_mixed() || !field.basis->lagrange || field.basis->degree == 0) return std::nullopt;
  const Element linear("Lagrange", element.cell(), 1, field.shape, {.symmetric = field.is_symmetric()});
  return FunctionSpace(fine.mesh(), field.complex ? linear.complex() : linear);
}

std::vector<Values> rigid_body_modes(const FunctionSpace& part) {
  const int gdim = part.mesh().gdim();
  const Field& field = part.element().fields().front();
  if (gdim == 1 || part.element().is_mixed() || field.shape != Shape{gdim} || field.basis->global) return {};

  const FunctionSpace real(part.mesh(), part.element().real());
  const std::vector<Index> places = part.collapse_map();
  const int parts = field.numbers_in_a_value();
  std::vector<Values> modes;
  const auto add_mode = [&](const Interpolant& motion) {
    const Function moved = Function(real).interpolate(motion);
    for (int which = 0; which < parts; ++which) {
      const Function whole(part.whole());
      const auto from = moved.values().read();
      const auto to = whole.values().modify();
      for (std::size_t k = which; k < places.size(); k += parts) to[places[k]] = from[k / parts];
      modes.emplace_back(whole.space(), whole.values(), Place{.ranks = part.mesh().ranks()});
    }
  };
  for (int i = 0; i < gdim; ++i) {
    std::vector<double> direction(gdim);
    direction[i] = 1;
    add_mode(direction);
  }
  for (int i = 0; i < gdim; ++i)
    for (int j = 0; j < i; ++j)
      add_mode(PointFunction([=](const Points& x, std::span<double> values) {
        std::ranges::fill(values, 0.0);
        std::ranges::copy(x[j], values.subspan(i * x.size()).begin());
        std::ranges::transform(x[i], values.subspan(j * x.size()).begin(), std::negate{});
      }));
  return modes;
}

}  // namespace weakform::solver
