#include <weakform/runtime/solve/multipliers.hpp>

#include <weakform/runtime/linalg/entries.hpp>

namespace weakform::solver {

MultiplierScales scales_of_multipliers(const AssembledMatrix& system, const Positions& multipliers) {
  const DofMap& dofmap = system.space().dofmap();
  const Values own = diagonal_of(system.matrix(), system.place());
  Values others = copy_of(own), complement = copy_of(own);
  scatter(0.0, multipliers, others);
  const Values whole = with_ghosts(system.space(), others);

  const Entries entries(system.matrix());
  const auto diagonal = whole.array().read(), values = system.matrix().values().read();
  const auto sizes = system.row_sizes().read();
  const auto sums = complement.array().modify();
  std::vector<double> held(dofmap.size());
  for (const Index row : multipliers.read())
    entries.for_each_in(row, [&](Index column, Offset k) {
      // The pattern has all the dofs of a facet's cell.
      if (diagonal[column] == 0 || std::abs(values[k]) < 1e-8 * sizes[row]) return;
      sums[row] -= values[k] * values[k] / (2 * diagonal[column]);
      held[column] = 1;
    });
  replace_zeros(complement, 1.0);

  dofmap.halo->add_to_owners(held, dofmap.block_size);
  held.resize(dofmap.owned_size());
  for (std::size_t i = 0; i < held.size(); ++i) held[i] = held[i] > 0 ? diagonal[i] : 0;
  return {Values(Array<double>(held), system.place()), std::move(complement)};
}

}  // namespace weakform::solver
