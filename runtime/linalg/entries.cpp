#include <weakform/runtime/linalg/entries.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {

GhostNumbers::GhostNumbers(const DofMap& dofmap) : block_size_(dofmap.block_size) {
  for (Index block = dofmap.halo->owned(); const Remote& ghost : dofmap.halo->ghosts())
    blocks_[{ghost.rank, ghost.index}] = block++;
}

Index GhostNumbers::local(Remote dof) const {
  const auto found = blocks_.find({dof.rank, dof.index / block_size_});
  return found == blocks_.end() ? -1 : found->second * block_size_ + dof.index % block_size_;
}

void require_indexable(const Matrix& A) {
  constexpr std::size_t most = std::numeric_limits<Index>::max();
  if (A.test_space().mesh().ranks().any(A.values().size() > most))
    throw Error("this matrix has more entries on one rank than the ", most,
                " that can be indexed. Use a coarser mesh, or more ranks.");
}

bool is_symmetric(const Matrix& A, bool as_complex) {
  if (A.test_space() != A.trial_space()) return false;
  const DofMap& dofmap = A.test_space().dofmap();
  Values irregular(dofmap.owned_size(), {.ranks = dofmap.halo->ranks()});
  set(irregular, 2.0);
  perturb(irregular, 1);
  const Values whole = with_ghosts(A.test_space(), irregular);
  const auto x = whole.array().read(), values = A.values().read();
  // For each dof, A x less the same with the transpose, and the size of the terms.
  std::vector<double> sums(2 * x.size());
  const Entries entries(A);
  for (Index i = 0; i < dofmap.owned_size(); ++i)
    entries.for_each_in(i, [&](Index j, Offset k) {
      const double value = as_complex && i % 2 == 1 ? -values[k] : values[k];
      sums[2 * Offset{i}] += value * x[j];
      sums[2 * Offset{i} + 1] += std::abs(value) * x[j];
      sums[2 * Offset{j}] -= value * x[i];
    });
  dofmap.halo->add_to_owners(sums, 2 * dofmap.block_size);
  bool differs = false;
  for (Offset i = 0; i < dofmap.owned_size(); ++i)
    differs = differs || !(std::abs(sums[2 * i]) <= 1e-13 * sums[2 * i + 1]);
  return !dofmap.halo->ranks().any(differs);
}

Transpose::Transpose(const Matrix& A) : original_(A) {
  struct Block {
    Index row, column;
  };
  const DofMap &test = A.test_space().dofmap(), &trial = A.trial_space().dofmap();
  const Ranks& ranks = test.halo->ranks();
  const auto starts = A.sparsity().row_starts.read(), columns = A.sparsity().columns.read();
  const auto each_block = [&](auto use) {
    for (Index i = 0; i < test.count.owned; ++i)
      for (Index k = starts[i]; k < starts[i + 1]; ++k) use(i, columns[k], k);
  };
  sent_.resize(ranks.size());
  std::vector<std::vector<Block>> parcels(ranks.size());
  each_block([&](Index i, Index j, Index k) {
    if (j < trial.count.owned) return;
    const Remote& owner = trial.halo->ghosts()[j - trial.count.owned];
    parcels[owner.rank].push_back({owner.index, i});
    sent_[owner.rank].emplace_back(i, k);
  });
  const GhostNumbers ghosts(test);
  std::vector<Block> received;
  for (int rank = 0; const std::vector<Block>& parcel : ranks.deliver(std::move(parcels))) {
    for (const Block& block : parcel) {
      const Index column = ghosts.local({rank, block.column * test.block_size});
      received.push_back({block.row, column < 0 ? -1 : column / test.block_size});
    }
    ++rank;
  }
  if (ranks.any(std::ranges::count(received, -1, &Block::column) > 0))
    throw BackendError(
        "the rows of this matrix reach further over the ranks than its columns, so it cannot "
        "be transposed under MPI. Solve with the form adjoint(a).");

  // The ghosts' blocks come last in each row, and ascend there too.
  std::vector<Index> order(received.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index k) { return received[k].column; });
  const auto each_transposed = [&](auto use) {
    each_block([&](Index i, Index j, Index k) {
      if (j < trial.count.owned) use(j, i, k);
    });
    for (const Index k : order) use(received[k].row, received[k].column, starts[test.count.owned] + k);
  };
  std::vector<Index> next(trial.count.local() + 1);
  each_transposed([&](Index row, Index, Index) { ++next[row + 1]; });
  const Index longest = std::ranges::max(next);
  std::partial_sum(next.begin(), next.end(), next.begin());
  Sparsity pattern{.num_columns = test.count.local(),
                   .row_starts = Array<Index>(next),
                   .columns = Array<Index>(next.back()),
                   .longest_row = longest,
                   .coupling = A.sparsity().coupling};
  origins_.resize(next.back());
  each_transposed([&, out = pattern.columns.overwrite()](Index row, Index column, Index origin) {
    out[next[row]] = column;
    origins_[next[row]++] = origin;
  });
  matrix_.emplace(A.trial_space(), A.test_space(), std::make_shared<const Sparsity>(std::move(pattern)));
}

void Transpose::update() {
  const DofMap& test = original_.test_space().dofmap();
  const Offset height = test.block_size, width = original_.trial_space().dofmap().block_size;
  const auto starts = original_.sparsity().row_starts.read();
  const auto values = original_.values().read();
  const auto entry = [&](Index i, Index k, Offset r, Offset c) {
    return values[(starts[i] * height + r * (starts[i + 1] - starts[i]) + k - starts[i]) * width + c];
  };
  std::vector<std::vector<double>> parcels(sent_.size());
  for (std::size_t rank = 0; rank < sent_.size(); ++rank)
    for (const auto& [i, k] : sent_[rank])
      for (Offset e = 0; e < height * width; ++e) parcels[rank].push_back(entry(i, k, e / width, e % width));
  std::vector<double> received;
  for (const std::vector<double>& parcel : test.halo->ranks().deliver(std::move(parcels)))
    received.insert(received.end(), parcel.begin(), parcel.end());

  const auto new_starts = matrix_->sparsity().row_starts.read(), columns = matrix_->sparsity().columns.read();
  const auto out = matrix_->values().overwrite();
  const Index own = starts[test.count.owned];
  for_each_index(std::ssize(new_starts) - 1, [&](Offset j) {
    Offset position = new_starts[j] * height * width;
    for (Offset c = 0; c < width; ++c)
      for (Index k = new_starts[j]; k < new_starts[j + 1]; ++k)
        for (Offset r = 0; r < height; ++r)
          out[position++] = origins_[k] < own ? entry(columns[k], origins_[k], r, c)
                                              : received[((origins_[k] - own) * height + r) * width + c];
  });
}

}  // namespace weakform::solver
