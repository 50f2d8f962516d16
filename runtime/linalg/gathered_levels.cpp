#include <weakform/runtime/linalg/gathered_levels.hpp>

#include <numeric>

namespace weakform::solver {
namespace {

/// What all ranks have, end to end.
template <class T>
std::vector<T> from_all_ranks(const Ranks& ranks, std::span<const T> own) {
  std::vector<T> all;
  for (const std::vector<T>& part :
       ranks.deliver(std::vector(ranks.size(), std::vector(own.begin(), own.end()))))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

SquareMatrix whole_matrix(const SquareMatrix& A) {
  const Halo& halo = *A.halo;
  const auto starts = A.rows.starts.read().first(halo.owned() + 1);
  std::vector<Index> lengths(halo.owned()), columns;
  for (Index i = 0; i < halo.owned(); ++i) lengths[i] = starts[i + 1] - starts[i];
  for (const Index column : A.rows.columns.read().first(starts.back()))
    columns.push_back(static_cast<Index>(halo.global(column)));
  const auto values = A.rows.values.read().first(columns.size() * A.block_size() * A.block_size());

  std::vector<Index> all_starts = from_all_ranks<Index>(halo.ranks(), lengths);
  all_starts.push_back(0);
  std::exclusive_scan(all_starts.begin(), all_starts.end(), all_starts.begin(), 0);
  return {{Positions(all_starts), Positions(from_all_ranks<Index>(halo.ranks(), columns)),
           Array<double>(from_all_ranks(halo.ranks(), values)), A.block_size(), A.block_size()},
          std::make_shared<Halo>(Ranks(), static_cast<Index>(halo.total()))};
}

NearNullSpace whole_modes(const NearNullSpace& modes, const Ranks& ranks) {
  const std::vector<double> values = from_all_ranks<double>(ranks, modes.values);
  return {modes.count, {values.begin(), values.end()}};
}

}  // namespace

GatheredLevels::GatheredLevels(const SquareMatrix& A, const NearNullSpace& modes)
    : halo_(A.halo),
      block_size_(A.block_size()),
      levels_(whole_matrix(A), {}, whole_modes(modes, halo_->ranks())) {}

void GatheredLevels::apply(In b, Out x) {
  const Offset first = halo_->owned() > 0 ? halo_->global(0) * block_size_ : 0;
  Values load(halo_->total() * block_size_, {}), answer = unset_like(load);
  set(load, 0.0);
  std::ranges::copy(b.read(), load.array().modify().begin() + first);
  halo_->ranks().reduce(load.array().modify(), Reduction::sum);
  levels_.apply(load, answer);
  std::ranges::copy(answer.read().subspan(first, x.size()), x.array().overwrite().begin());
  x.array().publish();
}

}  // namespace weakform::solver
