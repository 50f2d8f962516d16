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

}  // namespace

std::vector<double> irregular_values(const FunctionSpace& space, int seed) {
  const auto plan = interpolation_plan(space);
  const auto targets = plan->targets.read();
  const auto signs = plan->signs.read();
  const auto input_cells = space.mesh().input_cell_index();
  const std::size_t width = space.element().num_dofs();
  std::vector<double> values(space.dofmap().owned_size());
  for (std::size_t slot = 0; const Index cell : plan->cells.read()) {
    const std::uint64_t of_cell = scrambled(scrambled(seed) + input_cells[cell]);
    for (std::size_t k = 0; k < width; ++k, ++slot) {
      if (targets[slot] < 0 || targets[slot] >= std::ssize(values)) continue;
      const double value = static_cast<double>(scrambled(of_cell + k)) * 0x1p-63 - 1;
      values[targets[slot]] = signs.empty() ? value : signs[slot] * value;
    }
  }
  return values;
}

}  // namespace weakform::modes
