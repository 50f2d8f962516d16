// A matrix times a vector, on the host.
#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/linalg/block_row.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

/// The owned rows of blocks that have entries in the columns of ghosts.
struct Rim {
  Unset<Index> rows;
  /// Of those ghosts alone, which are far fewer than a function has.
  Halo halo;
  /// Where each ghost of the trial space is among them.
  std::vector<Index> places;
};

Rim rim_of(const Matrix& A) {
  const DofMap& trial = A.trial_space().dofmap();
  const Index owned = trial.count.owned;
  const auto starts = A.sparsity().row_starts.read();
  const auto columns = A.sparsity().columns.read();
  Unset<Index> rows = indices_where(A.test_space().dofmap().count.owned, [&](Index row) {
    return starts[row] < starts[row + 1] && columns[starts[row + 1] - 1] >= owned;
  });
  std::vector<Index> places(trial.count.ghosts, -1);
  for (const Index row : rows)
    for (Index k = starts[row]; k < starts[row + 1]; ++k)
      if (columns[k] >= owned) places[columns[k] - owned] = 0;
  std::vector<Remote> ghosts;
  for (Index ghost = 0; ghost < trial.count.ghosts; ++ghost) {
    if (places[ghost] < 0) continue;
    places[ghost] = static_cast<Index>(ghosts.size());
    ghosts.push_back(trial.halo->ghosts()[ghost]);
  }
  return {std::move(rows), Halo(trial.halo->ranks(), owned, std::move(ghosts)), std::move(places)};
}

/// Calls `store(row, sum)` for each owned row.
template <int N, class Store>
void multiply_blocks(const Matrix& A, std::span<const double> x, Store store) {
  const DofMap &test = A.test_space().dofmap(), &trial = A.trial_space().dofmap();
  const int height = N > 0 ? N : test.block_size, width = N > 0 ? N : trial.block_size;
  const Index num_rows = test.count.owned, owned_columns = trial.count.owned;
  const auto starts = A.sparsity().row_starts.read();
  const auto blocks = A.sparsity().columns.read();
  const double* const values = A.values().read().data();
  const auto multiply_row = [=](Index i, auto block_of_x) {
    const BlockRow row{values + Offset{starts[i]} * height * width,
                       blocks.subspan(starts[i], starts[i + 1] - starts[i]), height, width};
    row.multiply<N>(block_of_x, [&](int r, double sum) { store(Offset{i} * height + r, sum); });
  };
  const auto owned_block = [=](Offset j) { return x.data() + j * width; };

  const auto rim = trial.halo->ranks().distributed()
                       ? A.sparsity().source.derived<Rim>([&] { return rim_of(A); })
                       : nullptr;
  Halo::Transfer transfer = rim ? rim->halo.start(x, width) : Halo::Transfer();
#pragma omp parallel for schedule(static) if (blocks.size() > parallel_blocks)
  for (Index i = 0; i < num_rows; ++i)
    if (!rim || starts[i] == starts[i + 1] || blocks[starts[i + 1] - 1] < owned_columns)
      multiply_row(i, owned_block);
  if (!rim) return;

  const double* const ghosts = transfer.finish().data();
  const auto any_block = [&](Index j) {
    return j < owned_columns ? owned_block(j) : ghosts + Offset{rim->places[j - owned_columns]} * width;
  };
  for_each_index(std::ssize(rim->rows), [&](Offset k) { multiply_row(rim->rows[k], any_block); });
}

template <class Store>
void multiply(const Matrix& A, std::span<const double> x, std::size_t room, Store store) {
  const auto [rows, columns] = A.shape();
  const auto [owned_rows, owned_columns] = A.owned_shape();
  if (std::ssize(x) != owned_columns)
    throw FormError(
        "a matrix of shape (", rows, ", ", columns, ") cannot multiply a vector of ", x.size(),
        " values. It takes one value for each unknown of its trial space",
        owned_columns == columns ? "." : concat(" that this rank owns, which is ", owned_columns, "."));
  if (std::cmp_not_equal(room, owned_rows))
    throw FormError("the product with a matrix of shape (", rows, ", ", columns, ") has ", owned_rows,
                    " values, and there is room for ", room, ".");
  with_block_size(A.test_space().dofmap().block_size, A.trial_space().dofmap().block_size,
                  [&]<int N>() { multiply_blocks<N>(A, x, store); });
}

/// A copy of `x` if writing `y` would change it.
std::span<const double> apart_from(std::span<const double> y, std::span<const double> x,
                                   std::vector<double>& copy) {
  const std::less<> before;
  if (!before(x.data(), y.data() + y.size()) || !before(y.data(), x.data() + x.size())) return x;
  copy.assign(x.begin(), x.end());
  return copy;
}

}  // namespace

void Matrix::multiply(std::span<const double> x, std::span<double> y) const {
  std::vector<double> copy;
  weakform::multiply(*this, apart_from(y, x, copy), y.size(), [y](Offset row, double sum) { y[row] = sum; });
}

void Matrix::multiply_add(double alpha, std::span<const double> x, std::span<double> y) const {
  std::vector<double> copy;
  weakform::multiply(*this, apart_from(y, x, copy), y.size(),
                     [y, alpha](Offset row, double sum) { y[row] += alpha * sum; });
}

}  // namespace weakform
