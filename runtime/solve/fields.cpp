#include <weakform/runtime/solve/fields.hpp>

#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform::solver {

std::vector<Index> dofs_of(const FunctionSpace& part) {
  const Element element = part.whole().element();
  const DofMap& map = part.dofmap();
  const auto blocks = map.blocks.read();
  std::vector<bool> member(static_cast<std::size_t>(map.count.local()) * map.block_size);
  for (const int k : element.part_dofs(part.path().front()))
    for (std::size_t first = 0; first < blocks.size(); first += map.width)
      member[blocks[first + k / map.block_size] * map.block_size + k % map.block_size] = true;
  std::vector<Index> dofs;
  for (Index dof = 0; dof < map.owned_size(); ++dof)
    if (member[dof]) dofs.push_back(dof);
  return dofs;
}

std::vector<FunctionSpace> field_spaces(const FunctionSpace& space) {
  if (!space.element().is_mixed()) return {space};
  std::vector<FunctionSpace> fields;
  for (int i = 0; i < space.element().num_parts(); ++i)
    std::ranges::copy(field_spaces(space.sub(i)), std::back_inserter(fields));
  return fields;
}

Positions positions_in_whole(const FunctionSpace& part) {
  const FunctionSpace collapse = part.collapse();
  const CellDofs whole(part), own(collapse);
  Positions positions(collapse.dofmap().owned_size());
  const auto at = positions.overwrite();
  for (Index cell = 0, cells = part.mesh().num_cells(); cell < cells; ++cell)
    for (int k = 0; k < own.size(); ++k)
      if (const Index dof = own.dof(cell, k); dof < std::ssize(at)) at[dof] = whole.dof(cell, k);
  return positions;
}

std::optional<FunctionSpace> coarse_space(const FunctionSpace& fine) {
  const Element& element = fine.element();
  const Field& field = element.fields().front();
  if (element.is_mixed() || !field.basis->lagrange || field.basis->degree == 0) return std::nullopt;
  const bool symmetric = field.copies < size_of(field.shape);
  return FunctionSpace(fine.mesh(),
                       Element("Lagrange", element.cell(), 1, field.shape, {.symmetric = symmetric}));
}

std::vector<Values> rigid_body_modes(const FunctionSpace& part) {
  const int gdim = part.mesh().gdim();
  if (gdim == 1 || part.element().is_mixed() || part.element().fields().front().shape != Shape{gdim})
    return {};

  std::vector<Values> modes;
  const auto add_mode = [&](const Interpolant& motion) {
    const Function whole(part.whole());
    Function target = whole;
    for (const int i : part.path()) target = target.sub(i);
    target.interpolate(motion);
    modes.emplace_back(whole.space(), whole.values(), Place{.ranks = part.mesh().ranks()});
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
