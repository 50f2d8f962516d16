#pragma once

#include <weakform/runtime/linalg/floats.hpp>

namespace weakform::solver {

/// Lists one or more rows, numbered from `first`, longest first. Those of one length keep their order.
void order_by_length(std::span<const Index> lengths, Index first, Index* rows);

/// A sparse matrix of blocks that is laid out for products, in vector registers and on a device alike.
///
/// Within each window of rows they are sorted by length, and stored in slices of eight abreast. A slice is a
/// run of slots, each with one block from each of its rows: eight columns, and eight values for each entry of
/// the block. Short rows are padded with zeros.
template <class T>
class Sliced {
 public:
  static constexpr int abreast = kernel::rows_abreast;

  /// Where the blocks of one row go.
  struct Row {
    Index* columns;
    T* values;
    int block_entries;

    [[nodiscard]] Index& column(Offset k) const { return columns[k * abreast]; }
    /// Entry e of block k, counted row by row.
    [[nodiscard]] T& value(Offset k, int e) const { return values[(k * block_entries + e) * abreast]; }
  };
  /// Sets all blocks of some rows, the first of which is row `first`. Threads call it at once.
  using Fill = std::function<void(Index first, std::span<const Row> rows)>;

  Sliced() = default;
  /// With so many blocks in each row.
  Sliced(std::span<const Index> lengths, int height, int width, const Fill& fill);

  /// Blends A x into `out`, which is not x. The ghosts of x must be current.
  void multiply(const Floats& x, const Blend& how, Floats& out, const Executor& executor) const
    requires std::is_same_v<T, float>;
  /// y = A x, on the host.
  void multiply(const T* x, T* y) const;

 private:
  static constexpr int window = 256;
  struct HostView;

  Index num_rows_ = 0;
  int height_ = 1, width_ = 1;
  /// Each slice's first slot.
  Array<Offset> starts_;
  /// The row in each lane of each slice. Those that fill the last are numbered on from `num_rows_`.
  Array<Index> rows_;
  Array<Index> columns_;
  Array<T> values_;
};

}  // namespace weakform::solver
