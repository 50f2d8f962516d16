#include <weakform/runtime/modes/irregular.hpp>

#include <weakform/runtime/space/interpolation_plan.hpp>

namespace weakform::modes {
namespace {

/// Each bit of the result depends on all of the argument's.
std::uint64_t scrambled(std::uint64_t bits) {
  for (int round = 0; round < 3; ++round) {
    bits = (bits + 1) * 0x9e3779b97f4a7c15;
    bits ^= bits >> 29;
  }
  return bits;
}

void set_irregular(const FunctionSpace& field, std::uint64_t seed, std::span<double> values) {
  const auto plan = interpolation_plan(field);
  const auto targets = plan->targets.read();
  const auto signs = plan->signs.read();
  const auto input_cells = field.mesh().input_cell_index();
  const std::size_t width = field.element().num_dofs();
  // Ranks know of different cells that have a real element's dof.
  const bool is_global = field.element().family() == "Real";
  for (std::size_t slot = 0; const Index cell : plan->cells.read()) {
    const std::uint64_t of_cell = scrambled(seed + (is_global ? 0 : input_cells[cell]));
    for (std::size_t k = 0; k < width; ++k, ++slot) {
      if (targets[slot] < 0 || targets[slot] >= std::ssize(values)) continue;
      const double value = static_cast<double>(scrambled(of_cell + k)) * 0x1p-63 - 1;
      values[targets[slot]] = signs.empty() ? value : signs[slot] * value;
    }
  }
}

}  // namespace

std::vector<double> irregular_values(const FunctionSpace& space, int seed) {
  std::vector<double> values(space.dofmap().owned_size());
  for (int f = 0; f < std::ssize(space.element().fields()); ++f)
    set_irregular(space.field(f), scrambled(scrambled(seed) + f), values);
  return values;
}

}  // namespace weakform::modes
