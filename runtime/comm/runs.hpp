// Tables that are spread over the ranks in runs of rows: rank 0 has the first rows, rank 1 the next.
#pragma once

#include <algorithm>
#include <numeric>

#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {

/// One rank's rows of a table.
struct RowRun {
  std::int64_t first = 0, count = 0, total = 0;

  /// Collective. For ranks that have so many each.
  static RowRun of(const Ranks& ranks, std::int64_t count) {
    const std::vector<std::int64_t> counts = ranks.gather(count);
    const auto sum = [&](int end) { return std::reduce(counts.begin(), counts.begin() + end); };
    return {sum(ranks.rank()), count, sum(ranks.size())};
  }

  /// How many each rank has of an evenly shared table, until they run out.
  static std::int64_t stride(const Ranks& ranks, std::int64_t total) { return total / ranks.size() + 1; }

  static RowRun share(const Ranks& ranks, std::int64_t total) {
    const std::int64_t first = std::min(total, stride(ranks, total) * ranks.rank());
    return {first, std::min(stride(ranks, total), total - first), total};
  }
};

/// Carries rows between the ranks that name them and the ranks in whose even share they lie. Collective.
class RowShuffle {
 public:
  /// This rank names the rows with these numbers, which are below `total`.
  RowShuffle(const Ranks& ranks, std::span<const std::int64_t> numbers, std::int64_t total)
      : ranks_(ranks), share_(RowRun::share(ranks, total)), places_(ranks.size()), rows_(ranks.size()) {
    const std::int64_t stride = RowRun::stride(ranks, total);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      places_[numbers[i] / stride].push_back(static_cast<std::int64_t>(i));
      rows_[numbers[i] / stride].push_back(numbers[i] % stride);
    }
    rows_ = ranks.deliver(std::move(rows_));
    num_named_ = numbers.size();
  }

  [[nodiscard]] const RowRun& share() const { return share_; }

  /// This rank's share, from the named rows. Those that no rank names are `absent`.
  template <class T>
  [[nodiscard]] std::vector<T> to_share(const std::vector<T>& named, std::size_t width, T absent = {}) const {
    return carry(named, places_, std::vector<T>(share_.count * width, absent), rows_, width);
  }

  /// The named rows, from each rank's share.
  template <class T>
  [[nodiscard]] std::vector<T> from_share(const std::vector<T>& share, std::size_t width) const {
    return carry(share, rows_, std::vector<T>(num_named_ * width), places_, width);
  }

 private:
  /// For each rank, some rows.
  using Lists = std::vector<std::vector<std::int64_t>>;

  template <class T>
  std::vector<T> carry(const std::vector<T>& from, const Lists& sent, std::vector<T> to,
                       const Lists& received, std::size_t width) const {
    std::vector<std::vector<T>> parcels(sent.size());
    const std::size_t self = ranks_.rank();
    for (std::size_t rank = 0; rank < sent.size(); ++rank)
      for (std::size_t i = 0; i < sent[rank].size(); ++i) {
        const T* const row = from.data() + sent[rank][i] * width;
        if (rank == self)
          std::copy_n(row, width, to.data() + received[self][i] * width);
        else
          parcels[rank].insert(parcels[rank].end(), row, row + width);
      }
    parcels = ranks_.deliver(std::move(parcels));
    for (std::size_t rank = 0; rank < received.size(); ++rank)
      for (std::size_t i = 0; rank != self && i < received[rank].size(); ++i)
        std::copy_n(parcels[rank].data() + i * width, width, to.data() + received[rank][i] * width);
    return to;
  }

  Ranks ranks_;
  RowRun share_;
  std::size_t num_named_ = 0;
  /// Where the rows of each rank's share are among those named here, and the reverse.
  Lists places_, rows_;
};

}  // namespace weakform
