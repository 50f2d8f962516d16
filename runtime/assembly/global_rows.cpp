#include <weakform/runtime/assembly/global_rows.hpp>

#include <weakform/runtime/comm/halo.hpp>

namespace weakform {

template <class Visit>
void GlobalRows::each_value(Index row, Index column, Visit visit) const {
  const Offset size = dofmap_.block_size;
  if (!sparsity_) {
    for (Offset r = 0; r < size; ++r) visit(r, row * size + r);
    return;
  }
  const auto starts = sparsity_->row_starts.read();
  const auto columns = sparsity_->columns.read().subspan(starts[row], starts[row + 1] - starts[row]);
  const auto found = std::ranges::lower_bound(columns, column);
  if (found == columns.end() || *found != column) return;
  for (Offset k = 0; k < size * size; ++k)
    visit(k, (starts[row] * size + k / size * std::ssize(columns) + (found - columns.begin())) * size +
                 k % size);
}

template <class Visit>
void GlobalRows::each_shared_value(Visit visit) const {
  const std::span<const Index> rows = dofmap_.global_blocks;
  for (Offset first = 0; const Index row : rows)
    for (const Index column : sparsity_ ? rows : rows.first(1)) {
      each_value(row, column, [&](Offset k, Offset place) { visit(first + k, place); });
      first += Offset{dofmap_.block_size} * dofmap_.block_size;
    }
}

GlobalRows::GlobalRows(const DofMap& dofmap, const Sparsity* sparsity, const Array<double>& values)
    : dofmap_(dofmap), sparsity_(sparsity) {
  const std::size_t side = dofmap.global_blocks.size() * dofmap.block_size;
  shared_.resize(side * side);
  each_shared_value([&, all = values.read()](Offset k, Offset place) { shared_[k] = all[place]; });
}

void GlobalRows::gather_row(Index row, std::span<double> values) const {
  const Halo& halo = *dofmap_.halo;
  const Ranks& ranks = halo.ranks();
  const Offset per_block = Offset{dofmap_.block_size} * dofmap_.block_size;
  const bool is_owner = row < halo.owned();
  std::vector<std::vector<double>> parcels(ranks.size());
  if (!is_owner) {
    std::vector<double>& parcel = parcels[halo.ghosts()[row - halo.owned()].rank];
    parcel.resize(halo.owned() * per_block);
    for (Index column = 0; column < halo.owned(); ++column)
      each_value(row, column,
                 [&](Offset k, Offset place) { parcel[column * per_block + k] = values[place]; });
  }
  // The owner's ghosts are all the other ranks' blocks, in order.
  Index column = halo.owned();
  for (const std::vector<double>& parcel : ranks.deliver(std::move(parcels)))
    for (Offset first = 0; first < std::ssize(parcel); first += per_block)
      each_value(row, column++, [&](Offset k, Offset place) { values[place] = parcel[first + k]; });
}

void GlobalRows::finish(Array<double>& values) {
  const std::span<double> all = values.modify();
  for (const Index row : sparsity_ ? std::span(dofmap_.global_blocks) : std::span<const Index>())
    gather_row(row, all);
  dofmap_.halo->ranks().reduce(shared_, Reduction::sum);
  each_shared_value([&](Offset k, Offset place) { all[place] = shared_[k]; });
}

}  // namespace weakform
