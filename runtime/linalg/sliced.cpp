#include <weakform/runtime/linalg/sliced.hpp>

#include <weakform/runtime/linalg/slice_sums.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {
namespace {

/// Below this many values, waking the threads costs more than it saves.
constexpr std::size_t parallel_values = 50'000;

}  // namespace

void order_by_length(std::span<const Index> lengths, Index first, Index* rows) {
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  std::vector<Index> next(longest - shortest + 2);
  for (const Index length : lengths) ++next[longest - length + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Index length : lengths) rows[next[longest - length]++] = first++;
}

template <class T>
struct Sliced<T>::HostView {
  explicit HostView(const Sliced& A)
      : num_rows(A.num_rows_),
        height(A.height_),
        width(A.width_),
        starts(A.starts_.read().data()),
        rows(A.rows_.read().data()),
        columns(A.columns_.read().data()),
        values(A.values_.read().data()) {}

  /// Sets y to the window of the product that starts at row `first`. It needs room for a whole window.
  void multiply(Index first, const T* x, T* y) const {
    if (height == 1 && width == 1) return multiply<1, 1>(first, x, y);
    if constexpr (std::is_same_v<T, float>) {
      if (height == 3 && width == 3) return multiply<3, 3>(first, x, y);
      if (height % 6 == 0) return multiply<6, 0>(first, x, y);
      if (height % 3 == 0) return multiply<3, 0>(first, x, y);
      if (height % 2 == 0) return multiply<2, 0>(first, x, y);
    }
    multiply<1, 0>(first, x, y);
  }

  /// Takes `Together` scalar rows at a time. A `Size` other than zero is that of square blocks.
  template <int Together, int Size>
  void multiply(Index first, const T* x, T* y) const {
    vectorised([*this, first, x, y] {
      const Offset h = Size > 0 ? Size : height, w = Size > 0 ? Size : width;
      for (Offset lane = first; lane < std::min(num_rows, first + window); lane += abreast) {
        const Offset slot = starts[lane / abreast], slots = starts[lane / abreast + 1] - slot;
        for (Offset top = 0; top < h; top += Together) {
          SliceSums<T, Together> sums;
          sums.add(columns + slot * abreast, values + (slot * h + top) * w * abreast, slots, w, h * w, x);
#pragma GCC unroll 6
          for (int r = 0; r < Together; ++r) {
#pragma GCC unroll 8
            for (int l = 0; l < abreast; ++l) y[(rows[lane + l] - first) * h + top + r] = sums(r, l);
          }
        }
      }
    });
  }

  /// Calls `use(first, count, product)` for runs of scalar rows, while their products are in the cache.
  template <class Use>
  void for_each_window(const T* x, bool threaded, Use use) const {
#pragma omp parallel if (threaded)
    {
      Unset<T> product(window * height);
#pragma omp for schedule(static)
      for (Index first = 0; first < num_rows; first += window) {
        multiply(first, x, product.data());
        use(Offset{first} * height, Offset{std::min(window, num_rows - first)} * height, product.data());
      }
    }
  }

  Index num_rows;
  int height, width;
  const Offset* starts;
  const Index *rows, *columns;
  const T* values;
};

template <class T>
Sliced<T>::Sliced(std::span<const Index> lengths, int height, int width, const Fill& fill)
    : num_rows_(static_cast<Index>(lengths.size())),
      height_(height),
      width_(width),
      starts_((lengths.size() + abreast - 1) / abreast + 1),
      rows_((starts_.size() - 1) * abreast) {
  const auto rows = rows_.overwrite();
  std::iota(rows.begin() + num_rows_, rows.end(), num_rows_);
#pragma omp parallel for schedule(static) if (num_rows_ > worth_threads)
  for (Index first = 0; first < num_rows_; first += window)
    order_by_length(lengths.subspan(first, std::min(window, num_rows_ - first)), first, &rows[first]);

  const auto starts = starts_.overwrite();
  starts[0] = 0;
  for (std::size_t s = 1; s < starts.size(); ++s)
    starts[s] = starts[s - 1] + lengths[rows[(s - 1) * abreast]];

  const int entries = height * width;
  columns_ = Array<Index>(starts.back() * abreast);
  values_ = Array<T>(columns_.size() * entries);
  Index* const columns = columns_.overwrite().data();
  T* const values = values_.overwrite().data();
#pragma omp parallel for schedule(static) if (values_.size() > parallel_values)
  for (Index first = 0; first < num_rows_; first += window) {
    std::array<Row, window> places;
    const Index count = std::min(window, num_rows_ - first);
    for (Offset lane = first; lane < std::min<Offset>(std::ssize(rows), first + window); ++lane) {
      const Offset slot = starts[lane / abreast], slots = starts[lane / abreast + 1] - slot;
      const Row row{columns + slot * abreast + lane % abreast,
                    values + slot * entries * abreast + lane % abreast, entries};
      places[rows[lane] - first] = row;
      for (Offset k = rows[lane] < num_rows_ ? lengths[rows[lane]] : 0; k < slots; ++k) {
        row.column(k) = 0;
        for (int e = 0; e < entries; ++e) row.value(k, e) = 0;
      }
    }
    fill(first, std::span(places).first(count));
  }
}

template <class T>
void Sliced<T>::multiply(const Floats& x, const Blend& how, Floats& out, const Executor& executor) const
  requires std::is_same_v<T, float>
{
  const Memory where = executor.memory();
  const float* const from = x.read(where).data();
  const kernel::BlendEntries step = how.step(Offset{num_rows_} * height_, &x, nullptr, out, where);
  if (executor.module()) {
    return executor.for_each(kernel::SlicedProduct{
        std::ssize(rows_) * height_, height_, width_, starts_.read(where).data(), rows_.read(where).data(),
        columns_.read(where).data(), values_.read(where).data(), from, step});
  }
  HostView(*this).for_each_window(
      from, values_.size() > parallel_values,
      [&](Offset first, Offset count, const float* product) { blend_run(step, first, count, product); });
}

template <class T>
void Sliced<T>::multiply(const T* x, T* y) const {
  HostView(*this).for_each_window(
      x, values_.size() > parallel_values,
      [y](Offset first, Offset count, const T* product) { std::copy_n(product, count, y + first); });
}

template class Sliced<float>;
template class Sliced<double>;

}  // namespace weakform::solver
