// The nodes of a level that is being built, and how rows that name them go from rank to rank.
#pragma once

#include <weakform/runtime/linalg/levels/sparse_rows.hpp>

namespace weakform::solver::levels {

/// A rank's own nodes, followed by the ghosts that it has heard of so far.
class CoarseNodes {
 public:
  /// Rows for each rank. They hold only numbers that a double represents exactly.
  using Parcels = std::vector<std::vector<double>>;

  CoarseNodes(const Ranks& ranks, Index owned) : ranks_(ranks), owned_(owned) {}

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] Index owned() const { return owned_; }
  [[nodiscard]] Index size() const { return owned_ + static_cast<Index>(ghosts_.size()); }
  /// Collective.
  [[nodiscard]] std::shared_ptr<const Halo> halo() const {
    return std::make_shared<Halo>(ranks_, owned_, ghosts_);
  }

  /// Its number here, which may be new.
  Index local(Remote node) {
    if (node.rank == ranks_.rank()) return node.index;
    const auto [place, is_new] = numbers_.try_emplace(node, size());
    if (is_new) ghosts_.push_back(node);
    return place->second;
  }
  [[nodiscard]] Remote remote(Index node) const {
    return node < owned_ ? Remote{ranks_.rank(), node} : ghosts_[node - owned_];
  }

  /// Adds a row whose columns are these nodes to a parcel, under a label for whoever receives it.
  template <class T>
  void pack(Index label, const SparseRow<T>& row, int block_entries, std::vector<double>& parcel) const {
    parcel.push_back(label);
    parcel.push_back(row.size);
    for (Index k = 0; k < row.size; ++k) {
      parcel.push_back(remote(row.columns[k]).rank);
      parcel.push_back(remote(row.columns[k]).index);
    }
    parcel.insert(parcel.end(), row.values, row.values + Offset{row.size} * block_entries);
  }

  /// Collective. Calls `receive(label, row)` for the rows that come here, in the order of their ranks.
  template <class T, class Receive>
  void deliver(Parcels parcels, int block_entries, RowStore& store, Receive receive) {
    for (const std::vector<double>& parcel : ranks_.deliver(std::move(parcels)))
      for (auto next = parcel.begin(); next != parcel.end();) {
        const auto take = [&] { return static_cast<Index>(*next++); };
        const Index label = take(), size = take();
        auto* const columns = store.take<Index>(size);
        for (Index k = 0; k < size; ++k) columns[k] = local(Remote{take(), take()});
        const Offset entries = Offset{size} * block_entries;
        T* const values = store.take<T>(entries);
        std::copy_n(next, entries, values);
        next += entries;
        receive(label, SparseRow<T>{columns, values, size});
      }
  }

 private:
  Ranks ranks_;
  Index owned_;
  std::vector<Remote> ghosts_;
  std::map<Remote, Index> numbers_;
};

}  // namespace weakform::solver::levels
