#include <weakform/runtime/solve/coarse_space.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::solver {
namespace {

/// The value of each coarse basis function at each fine node.
class Interpolation {
 public:
  Interpolation(const FunctionSpace& coarse, const FunctionSpace& fine)
      : coarse_dofs_(coarse),
        copies_(fine.element().fields().front().copies),
        weights_(
            coarse.element().fields().front().basis->tabulate(fine.element().fields().front().basis->points)),
        homes_(fine.dofmap().size()) {
    const CellDofs dofs(fine);
    const auto cells = static_cast<Index>(fine.dofmap().blocks.size() / fine.dofmap().width);
    for (Index cell = 0; cell < cells; ++cell)
      for (int k = 0; k < dofs.size(); ++k) homes_[dofs.dof(cell, k)] = {cell, k};
  }

  /// Calls `use(coarse dof, value)` for those that do not vanish at this fine dof.
  template <class Use>
  void at(Index dof, Use use) const {
    const auto [cell, k] = homes_[dof];
    for (int j = 0; j < weights_.functions; ++j)
      if (const double weight = weights_(k / copies_, j); std::abs(weight) > 1e-12)
        use(coarse_dofs_.dof(cell, j * copies_ + k % copies_), weight);
  }

 private:
  CellDofs coarse_dofs_;
  int copies_;
  Tabulation weights_;
  /// For each fine dof, a cell that has it and its number there. The coarse space is continuous, so any will
  /// do.
  std::vector<std::pair<Index, int>> homes_;
};

/// The matrix of the entries that `each_entry` gives to its argument, as (row, column, value).
template <class EachEntry>
Rows collect(Index num_rows, EachEntry each_entry) {
  std::vector<Offset> next(num_rows + 1);
  each_entry([&](Index row, Index, double) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (constexpr Index most = std::numeric_limits<Index>::max(); next.back() > most)
    throw Error("interpolation from degree 1 has ", next.back(), " entries, and solvers can index at most ",
                most, ". Use a coarser mesh, or the option pc_type jacobi.");
  Rows rows{Positions(next.size()), Positions(next.back()), Array<double>(next.back())};
  std::ranges::copy(next, rows.starts.overwrite().begin());
  const auto columns = rows.columns.overwrite();
  const auto values = rows.values.overwrite();
  each_entry([&](Index row, Index column, double value) {
    columns[next[row]] = column;
    values[next[row]++] = value;
  });
  return rows;
}

}  // namespace

std::optional<FunctionSpace> coarse_space(const FunctionSpace& fine) {
  const Element& element = fine.element();
  const Field& field = element.fields().front();
  if (element.is_mixed() || !field.basis->lagrange || field.basis->degree == 0) return std::nullopt;
  const bool symmetric = field.copies < size_of(field.shape);
  return FunctionSpace(fine.mesh(),
                       Element("Lagrange", element.cell(), 1, field.shape, {.symmetric = symmetric}));
}

Transfer make_transfer(const FunctionSpace& coarse, const FunctionSpace& fine, const Positions& fixed_fine) {
  const Interpolation interpolation(coarse, fine);
  const DofMap &coarse_dofs = coarse.dofmap(), &fine_dofs = fine.dofmap();
  std::vector<double> is_fixed(coarse_dofs.size());
  for (const Index dof : fixed_fine.read()) interpolation.at(dof, [&](Index j, double) { is_fixed[j] = 1; });
  coarse_dofs.halo->add_to_owners(is_fixed, coarse_dofs.block_size);
  coarse_dofs.halo->update(is_fixed, coarse_dofs.block_size);
  std::vector<Index> fixed;
  for (Index j = 0; j < coarse_dofs.owned_size(); ++j)
    if (is_fixed[j] > 0) fixed.push_back(j);

  const auto entries_in_rows = [&](Index num_fine, auto use) {
    for (Index i = 0; i < num_fine; ++i)
      interpolation.at(i, [&](Index j, double weight) {
        if (is_fixed[j] == 0) use(i, j, weight);
      });
  };
  const auto each_entry = [&](auto use) { entries_in_rows(fine_dofs.owned_size(), use); };
  const auto each_transposed = [&](auto use) {
    entries_in_rows(fine_dofs.size(), [&](Index i, Index j, double weight) {
      if (j < coarse_dofs.owned_size()) use(j, i, weight);
    });
  };
  return {Positions(fixed), collect(fine_dofs.owned_size(), each_entry),
          collect(coarse_dofs.owned_size(), each_transposed)};
}

}  // namespace weakform::solver
