#include <weakform/bench/traffic.hpp>

#include <numeric>

namespace weakform::bench {
namespace {

constexpr Offset line_bytes = 64;

/// An array of equal items behind a cache.
class CachedArray {
 public:
  CachedArray(Offset items, Offset item_bytes, std::size_t cache_bytes)
      : item_bytes_(item_bytes),
        array_bytes_(items * item_bytes),
        room_(std::max<Offset>(1, cache_bytes / line_bytes)),
        head_(array_bytes_ / line_bytes + 1),
        links_(head_ + 1) {
    links_[head_] = {head_, head_};
  }

  void read(Offset item) {
    ++reads_;
    const Offset first = item * item_bytes_;
    for (Offset line = first / line_bytes; line * line_bytes < first + item_bytes_; ++line) touch(line);
  }

  /// Together with `streamed_bytes` that are read in order.
  [[nodiscard]] Traffic per_cell(const Mesh& mesh, std::size_t streamed_bytes) const {
    const Offset latest_start = line_bytes - std::gcd(item_bytes_, line_bytes);
    const Offset most_lines = (latest_start + item_bytes_ + line_bytes - 1) / line_bytes;
    const auto share = [&](Offset bytes) {
      return static_cast<double>(streamed_bytes + bytes) / mesh.num_cells();
    };
    return {share(misses_ * line_bytes), share(std::min(array_bytes_, distinct_lines_ * line_bytes)),
            share(reads_ * most_lines * line_bytes)};
  }

 private:
  static constexpr Offset never_read = -1;
  static constexpr Offset evicted = -2;

  /// The cached lines form a ring through `head_`, from the most recently used to the least.
  struct Links {
    Offset older = never_read, newer = never_read;
  };

  void touch(Offset line) {
    if (links_[line].older >= 0) {
      unlink(line);
    } else {
      ++misses_;
      distinct_lines_ += links_[line].older == never_read;
      if (misses_ > room_) unlink(links_[head_].newer);
    }
    links_[line] = {links_[head_].older, head_};
    links_[links_[head_].older].newer = line;
    links_[head_].older = line;
  }

  void unlink(Offset line) {
    const auto [older, newer] = links_[line];
    links_[older].newer = newer;
    links_[newer].older = older;
    links_[line].older = evicted;
  }

  Offset item_bytes_, array_bytes_, room_, head_;
  std::vector<Links> links_;
  Offset reads_ = 0, misses_ = 0, distinct_lines_ = 0;
};

}  // namespace

Traffic gather_traffic(const Mesh& mesh, std::size_t cache_bytes) {
  CachedArray points(mesh.num_nodes(), mesh.gdim() * sizeof(double), cache_bytes);
  const auto nodes = mesh.cells().read();
  for (const Index node : nodes) points.read(node);
  return points.per_cell(mesh, nodes.size_bytes());
}

Traffic scatter_traffic(const Matrix& A, std::size_t cache_bytes) {
  const Mesh& mesh = A.test_space().mesh();
  const DofMap& test = A.test_space().dofmap();
  const DofMap& trial = A.trial_space().dofmap();
  const auto starts = A.sparsity().row_starts.read();
  const auto columns = A.sparsity().columns.read();
  const auto test_blocks = test.blocks.read();
  const auto trial_blocks = trial.blocks.read();

  // An item is one row of one block.
  CachedArray values(std::ssize(columns) * test.block_size, trial.block_size * sizeof(double), cache_bytes);
  for (Offset cell = 0; cell < mesh.num_cells(); ++cell)
    for (const Index i : test_blocks.subspan(cell * test.width, test.width)) {
      const auto row = columns.subspan(starts[i], starts[i + 1] - starts[i]);
      for (const Index j : trial_blocks.subspan(cell * trial.width, trial.width)) {
        const Offset first =
            Offset{starts[i]} * test.block_size + (std::ranges::lower_bound(row, j) - row.begin());
        for (int r = 0; r < test.block_size; ++r) values.read(first + r * std::ssize(row));
      }
    }
  return values.per_cell(mesh, 0);
}

Traffic product_traffic(const Matrix& A, std::size_t cache_bytes) {
  const auto columns = A.sparsity().columns.read();
  CachedArray x(A.sparsity().num_columns, A.trial_space().dofmap().block_size * sizeof(double), cache_bytes);
  for (const Index column : columns) x.read(column);
  return x.per_cell(A.test_space().mesh(), A.values().size() * sizeof(double) + columns.size_bytes() +
                                               A.sparsity().row_starts.size() * sizeof(Index));
}

}  // namespace weakform::bench
