#include <weakform/runtime/linalg/levels/galerkin.hpp>

#include <weakform/runtime/linalg/levels/blocks.hpp>

namespace weakform::solver::levels {
namespace {

/// The parts of owned coarse rows that came from other ranks' fine rows.
using ReceivedRows = std::multimap<Index, SparseRow<double>>;

/// Makes coarse rows from this rank's fine ones. A row of P^T A is never stored.
template <int B, int C>
class CoarseRows {
 public:
  CoarseRows(Size<B> b, Size<C> c, const LevelMatrix& A, const Prolongator& P, const ReceivedRows& received)
      : b_(b),
        c_(c),
        A_(A),
        P_(P),
        received_(received),
        half_(A.local(), b * c),
        whole_(P.nodes.size(), c * c) {}

  SparseRow<double> operator()(Index node, RowStore& store) {
    whole_.make_room(1);
    whole_.template at<C * C>(node);
    restrict_rows(node);
    prolong_columns();
    add_received(node);

    const Index size = whole_.size();
    auto* const columns = store.take<Index>(size);
    auto* const values = store.take<double>(Offset{size} * c_ * c_);
    for (Index k = 0; k < size; ++k) {
      columns[k] = whole_.column(k);
      for (Offset r = 0; r < c_; ++r)
        std::copy_n(whole_.block(k) + r * c_, int{c_}, values + (r * size + k) * c_);
    }
    half_.clear();
    whole_.clear();
    return {columns, values, size};
  }

 private:
  /// The blocks of P^T A are summed as their transposes, whose rows fill the registers better.
  void restrict_rows(Index node) {
    for (const auto [i, slot] : P_.column(node)) {
      if (i >= A_.owned()) break;
      auto weights = zero_block(b_, c_);
      for (Offset r = 0; r < b_; ++r)
        std::copy_n(P_[i].values + (r * P_[i].size + slot) * c_, int{c_}, &weights[r * c_]);
      const SparseRow<double> row = A_[i];
      half_.make_room(row.size);
      for (Offset k = 0; k < row.size; ++k)
        add_product(b_, b_, c_, half_.template at<B * C>(row.columns[k]),
                    transposed(row.values + k * b_, Offset{row.size} * b_), weights.data(), c_);
    }
  }

  void prolong_columns() {
    for (Index slot = 0; slot < half_.size(); ++slot) {
      const SparseRow<float> row = P_[half_.column(slot)];
      whole_.make_room(row.size);
      for (Offset k = 0; k < row.size; ++k)
        add_product(c_, b_, c_, whole_.template at<C * C>(row.columns[k]), transposed(half_.block(slot), c_),
                    row.values + k * c_, Offset{row.size} * c_);
    }
  }

  [[gnu::noinline]] void add_received(Index node) {
    for (auto [part, end] = received_.equal_range(node); part != end; ++part) {
      const SparseRow<double> row = part->second;
      whole_.make_room(row.size);
      for (Offset k = 0; k < row.size; ++k) {
        double* const sum = whole_.template at<C * C>(row.columns[k]);
        for (Offset r = 0; r < c_; ++r)
          for (Offset c = 0; c < c_; ++c) sum[r * c_ + c] += row.values[(r * row.size + k) * c_ + c];
      }
    }
  }

  Size<B> b_;
  Size<C> c_;
  const LevelMatrix& A_;
  const Prolongator& P_;
  const ReceivedRows& received_;
  RowSums half_, whole_;
};

}  // namespace

LevelMatrix galerkin_product(const LevelMatrix& A, Prolongator& P) {
  const Index owned = P.nodes.owned(), reached = P.nodes.size();
  const int entries = P.width * P.width;
  ReceivedRows received;
  const auto make_rows = [&](Index first, Index last) {
    SparseRows<double> coarse{P.width, P.width, Unset<SparseRow<double>>(last)};
    with_sizes(P.height, P.width, [&](auto b, auto c) {
      coarse.make(first, last, 32, [&] { return CoarseRows(b, c, A, P, received); });
    });
    return coarse;
  };

  CoarseNodes::Parcels parcels(P.nodes.ranks().size());
  const SparseRows<double> theirs = make_rows(owned, reached);
  for (Index ghost = owned; ghost < reached; ++ghost) {
    const auto [rank, index] = P.nodes.remote(ghost);
    P.nodes.pack(index, theirs[ghost], entries, parcels[rank]);
  }
  RowStore store;
  P.nodes.deliver<double>(std::move(parcels), entries, store,
                          [&](Index node, const SparseRow<double>& row) { received.emplace(node, row); });
  return {make_rows(0, owned), P.nodes.halo()};
}

}  // namespace weakform::solver::levels
