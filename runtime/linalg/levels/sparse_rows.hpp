// The matrices from which levels are built. Their rows are made one by one on all threads, and stay where
// they were made.
#pragma once

#include <exception>
#include <utility>

#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/linalg/vectorised.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver::levels {

/// A row of blocks in any order. As in a Matrix, each scalar row is one run of values.
template <class T>
struct SparseRow {
  const Index* columns;
  const T* values;
  Index size;
};

/// Memory for rows, which never moves.
class RowStore {
 public:
  template <class T>
  T* take(Offset count) {
    const Offset bytes = (count * Offset{sizeof(T)} + 7) / 8 * 8;
    if (bytes > left_) grow(bytes);
    left_ -= bytes;
    return reinterpret_cast<T*>(std::exchange(next_, next_ + bytes));
  }

 private:
  [[gnu::noinline]] void grow(Offset bytes) {
    // The allocator gives blocks of the largest size back to the system, and keeps smaller ones.
    constexpr Offset least = 1 << 16, most = 1 << 26;
    left_ = std::max(bytes, pages_.empty() ? least : std::min(most, 8 * Offset{std::ssize(pages_.back())}));
    next_ = pages_.emplace_back(left_).data();
  }

  std::vector<Unset<std::byte>> pages_;
  std::byte* next_ = nullptr;
  Offset left_ = 0;
};

template <class T>
struct SparseRows {
  /// Of a block.
  int height = 1, width = 1;
  Unset<SparseRow<T>> rows = {};
  std::vector<RowStore> stores = {};

  const SparseRow<T>& operator[](Index i) const { return rows[i]; }

  /// Sets each row from `first` up to `last` to `maker(i, store)`. Each thread has a `make_maker()` of its
  /// own.
  template <class MakeMaker>
  void make(Index first, Index last, Index rows_at_a_time, MakeMaker make_maker) {
    std::exception_ptr failure;
#pragma omp parallel if (last - first > 4 * rows_at_a_time)
    {
      RowStore store;
      std::optional<decltype(make_maker())> maker;
#pragma omp for schedule(dynamic)
      for (Index from = first; from < last; from += rows_at_a_time) {
        try {
          if (!maker) maker.emplace(make_maker());
          vectorised([&] {
            for (Index i = from; i < std::min(last, from + rows_at_a_time); ++i) rows[i] = (*maker)(i, store);
          });
        } catch (const std::bad_alloc&) {
          maker.reset();
#pragma omp critical
          failure = std::current_exception();
        }
      }
#pragma omp critical
      stores.push_back(std::move(store));
    }
    if (failure) std::rethrow_exception(failure);
  }
};

/// The owned rows of a square matrix.
struct LevelMatrix : SparseRows<double> {
  std::shared_ptr<const Halo> halo;

  LevelMatrix(SparseRows<double> rows, std::shared_ptr<const Halo> halo)
      : SparseRows(std::move(rows)), halo(std::move(halo)) {}
  /// Points into `A`, on the host.
  explicit LevelMatrix(const SquareMatrix& A)
      : SparseRows{A.block_size(), A.block_size(), Unset<SparseRow<double>>(A.halo->owned())}, halo(A.halo) {
    const Index *const starts = A.rows.starts.read().data(), *const columns = A.rows.columns.read().data();
    const double* const values = A.rows.values.read().data();
    for_each_index(owned(), [&](Offset i) {
      rows[i] = {columns + starts[i], values + Offset{starts[i]} * height * width, starts[i + 1] - starts[i]};
    });
  }

  /// These count nodes.
  [[nodiscard]] Index owned() const { return halo->owned(); }
  [[nodiscard]] Index local() const { return owned() + static_cast<Index>(halo->ghosts().size()); }

  /// The sum of the first few diagonal entries of a row's block k.
  [[nodiscard]] double trace(const SparseRow<double>& row, Index k, int count) const {
    const double* const block = row.values + Offset{k} * width;
    double sum = block[0];
    for (Offset r = 1; r < count; ++r) sum += block[r * row.size * width + r];
    return sum;
  }
};

/// Sums the blocks of one row, in the order in which their columns first appear, without a branch.
class RowSums {
 public:
  RowSums(Index num_columns, int block_entries) : slots_(num_columns, -1), block_entries_(block_entries) {}

  /// Call before adding to as many columns.
  void make_room(Index more) {
    if (size_ + more >= std::ssize(columns_)) grow(2 * (size_ + more) + 1);
  }
  /// The block of this column, row by row. `Entries` is the size of a block, or zero.
  template <int Entries>
  double* at(Index column) {
    const Index known = slots_[column], is_new = known >> 31;  // All ones if so.
    const auto slot = static_cast<Index>(known + (is_new & (size_ + 1)));
    columns_[size_] = column;
    slots_[column] = slot;
    size_ -= is_new;
    return sums_.data() + Offset{slot} * (Entries > 0 ? Entries : block_entries_);
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(size_); }
  [[nodiscard]] Index column(Index slot) const { return columns_[slot]; }
  [[nodiscard]] double* block(Index slot) { return sums_.data() + slot * block_entries_; }

  void clear() {
    std::fill_n(sums_.begin(), size_ * block_entries_, 0.0);
    for (Offset slot = 0; slot < size_; ++slot) slots_[columns_[slot]] = -1;
    size_ = 0;
  }

 private:
  [[gnu::noinline]] void grow(Offset capacity) {
    columns_.resize(capacity);
    sums_.resize(capacity * block_entries_);
  }

  std::vector<Index> slots_, columns_;
  std::vector<double> sums_;
  Offset block_entries_, size_ = 0;
};

}  // namespace weakform::solver::levels
