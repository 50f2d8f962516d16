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

/// Rows of nodes, each of which stands for a row of each component.
class NodeRows {
 public:
  /// `each_entry(use)` calls `use(row, column, value)` for each entry.
  template <class EachEntry>
  NodeRows(Index num_rows, EachEntry each_entry) : starts_(num_rows + 2) {
    each_entry([&](Index row, Index, float) { ++starts_[row + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(starts_.back());
    each_entry([&](Index row, Index column, float value) { entries_[starts_[row + 1]++] = {column, value}; });
    starts_.pop_back();
  }

  /// With the entries for which `keeps(row, column)`, both of which are dofs.
  template <class Keeps>
  [[nodiscard]] Sliced<float> for_components(int components, Keeps keeps) const {
    const auto in_row = [&](Index dof, auto use) {
      const Index node = dof / components, component = dof % components;
      for (Offset k = starts_[node]; k < starts_[node + 1]; ++k)
        if (const Index column = entries_[k].column * components + component; keeps(dof, column))
          use(column, entries_[k].value);
    };
    Unset<Index> lengths = filled<Index>((std::ssize(starts_) - 1) * components, 0);
    for_each_index(std::ssize(lengths), [&](Index i) { in_row(i, [&](Index, float) { ++lengths[i]; }); });
    return {lengths, 1, 1, [&](Index i, std::span<const Sliced<float>::Row> rows) {
              for (const auto& row : rows)
                in_row(i++, [&, k = 0](Index column, float value) mutable {
                  row.column(k) = column;
                  row.value(k++, 0) = value;
                });
            }};
  }

 private:
  struct Entry {
    Index column;
    float value;
  };
  std::vector<Offset> starts_;
  Unset<Entry> entries_;
};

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

  prolongation = NodeRows(fine_dofs.count.owned, [&](auto use) {
                   for (Index i = 0; i < fine_dofs.count.owned; ++i)
                     weights.at(i, [&](Index j, float value) { use(i, j, value); });
                 }).for_components(components, [&](Index, Index j) { return is_fixed[j] == 0; });
  restriction = NodeRows(coarse_dofs.count.owned, [&](auto use) {
                  for (Index i = 0; i < fine_dofs.count.local(); ++i)
                    weights.at(i, [&](Index j, float value) {
                      if (j < coarse_dofs.count.owned) use(j, i, value);
                    });
                }).for_components(components, [&](Index j, Index) { return is_fixed[j] == 0; });
}

}  // namespace weakform::solver
