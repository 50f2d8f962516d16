#include <weakform/runtime/linalg/space_transfer.hpp>

#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/first_touch.hpp>

namespace weakform::solver {
namespace {

/// The values of the coarse basis functions at the fine nodes, without the zeros.
class NodalWeights {
 public:
  struct Weight {
    int function;
    float value;
  };

  NodalWeights(const FunctionSpace& coarse, const FunctionSpace& fine)
      : coarse_nodes_(coarse.dofmap().blocks.read()),
        coarse_width_(coarse.dofmap().width),
        weights_(fine.dofmap().width),
        homes_(filled(fine.dofmap().count.local(), std::numeric_limits<Offset>::max())) {
    const Tabulation table =
        coarse.element().fields().front().basis->tabulate(fine.element().fields().front().basis->points);
    for (std::size_t point = 0; point < weights_.size(); ++point)
      for (int j = 0; j < table.functions; ++j)
        if (std::abs(table(point, j)) > 1e-12)
          weights_[point].push_back({j, static_cast<float>(table(point, j))});
    const auto nodes = fine.dofmap().blocks.read();
    for_each_index(std::ssize(nodes), [&](Offset place) { touch(homes_[nodes[place]], place); });
  }

  /// Calls `use(coarse node, value)` for those that do not vanish at this fine node.
  template <class Use>
  void at(Index node, Use use) const {
    const Offset cell = homes_[node] / std::ssize(weights_), point = homes_[node] % std::ssize(weights_);
    for (const auto [j, value] : weights_[point]) use(coarse_nodes_[cell * coarse_width_ + j], value);
  }

 private:
  std::span<const Index> coarse_nodes_;
  Offset coarse_width_;
  std::vector<std::vector<Weight>> weights_;
  /// Where each fine node first appears in the dof map. Coarse functions are in the fine space, so any cell
  /// would do.
  Unset<Offset> homes_;
};

/// The same weights by owned coarse node.
class TransposedWeights {
 public:
  TransposedWeights(const NodalWeights& weights, Index num_fine, Index num_coarse) : starts_(num_coarse + 2) {
    const auto each_entry = [&](auto use) {
      for (Index i = 0; i < num_fine; ++i)
        weights.at(i, [&](Index j, float value) {
          if (j < num_coarse) use(j, Entry{i, value});
        });
    };
    each_entry([&](Index j, Entry) { ++starts_[j + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(starts_.back());
    each_entry([&](Index j, Entry entry) { entries_[starts_[j + 1]++] = entry; });
  }

  /// Calls `use(fine node, value)`.
  template <class Use>
  void at(Index node, Use use) const {
    for (Offset k = starts_[node]; k < starts_[node + 1]; ++k) use(entries_[k].node, entries_[k].value);
  }

 private:
  struct Entry {
    Index node;
    float value;
  };
  std::vector<Offset> starts_;
  Unset<Entry> entries_;
};

/// Repeats the weights for each component, with the entries for which `keeps(row, column)`.
template <class Weights, class Keeps>
Sliced<float> matrix_of_weights(const Weights& weights, const DofMap& rows_of, Keeps keeps) {
  const auto in_row = [&, components = rows_of.block_size](Index dof, auto use) {
    weights.at(dof / components, [&](Index node, float value) {
      if (const Index column = node * components + dof % components; keeps(dof, column)) use(column, value);
    });
  };
  Unset<Index> lengths = filled<Index>(rows_of.owned_size(), 0);
  for_each_index(std::ssize(lengths), [&](Index i) { in_row(i, [&](Index, float) { ++lengths[i]; }); });
  const auto fill = [&](Index i, std::span<const Sliced<float>::Row> rows) {
    for (const auto& row : rows) {
      Index k = 0;
      in_row(i++, [&](Index column, float value) {
        row.column(k) = column;
        row.value(k++, 0) = value;
      });
    }
  };
  return {lengths, 1, 1, fill};
}

}  // namespace

SpaceTransfer::SpaceTransfer(const FunctionSpace& coarse, const FunctionSpace& fine, Positions fixed_fine)
    : coarse(coarse), fine(fine), fixed_fine(std::move(fixed_fine)) {
  const NodalWeights weights(coarse, fine);
  const DofMap &coarse_dofs = coarse.dofmap(), &fine_dofs = fine.dofmap();
  const int components = fine_dofs.block_size;

  std::vector<double> is_fixed(coarse_dofs.size());
  for (const Index dof : this->fixed_fine.read())
    weights.at(dof / components, [&](Index j, float) { is_fixed[j * components + dof % components] = 1; });
  coarse_dofs.halo->add_to_owners(is_fixed, components);
  coarse_dofs.halo->update(is_fixed, components);
  fixed_coarse = Positions(indices_where(coarse_dofs.owned_size(), [&](Index j) { return is_fixed[j] > 0; }));

  prolongation = matrix_of_weights(weights, fine_dofs, [&](Index, Index j) { return is_fixed[j] == 0; });
  restriction =
      matrix_of_weights(TransposedWeights(weights, fine_dofs.count.local(), coarse_dofs.count.owned),
                        coarse_dofs, [&](Index j, Index) { return is_fixed[j] == 0; });
}

}  // namespace weakform::solver
