#include <weakform/runtime/linalg/levels/scaling.hpp>

#include <weakform/runtime/linalg/levels/blocks.hpp>

namespace weakform::solver::levels {
namespace {

/// A block may be singular, as it is for the spin of an aggregate whose nodes are in a line.
constexpr double least_pivot = 1e-6;

/// Eliminates in the symmetric part of a block, which it overwrites, and does the same to the identity in W.
template <int N>
void factorise_block(Size<N> n, double* block, double* W, signed char* signs) {
  std::fill_n(W, n * n, 0.0);
  auto diagonal = zero_block(n, Size<1>{});
  for (int r = 0; r < n; ++r) {
    diagonal[r] = block[r * n + r];
    W[r * n + r] = 1;
    for (int c = 0; c < r; ++c) block[r * n + c] = (block[r * n + c] + block[c * n + r]) / 2;
  }
  for (int k = 0; k < n; ++k) {
    signs[k] = diagonal[k] < 0 ? -1 : 1;
    const double pivot = std::max(signs[k] * block[k * n + k], least_pivot * std::abs(diagonal[k]));
    const double inverse = diagonal[k] != 0 ? 1 / pivot : 0;
    for (int r = k + 1; r < n; ++r) {
      const double multiple = signs[k] * inverse * block[r * n + k];
      for (int c = k + 1; c <= r; ++c) block[r * n + c] -= multiple * block[c * n + k];
      for (int c = 0; c <= k; ++c) W[r * n + c] -= multiple * W[k * n + c];
    }
    for (int c = 0; c <= k; ++c) W[k * n + c] *= std::sqrt(inverse);
  }
}

bool is_zero_but_at(std::span<const double> run, Offset place) {
  for (Offset k = 0; k < std::ssize(run); ++k)
    if (run[k] != 0 && k != place) return false;
  return true;
}

}  // namespace

Scaling::Scaling(const LevelMatrix& A, int leading)
    : block_size(A.height),
      leading(leading),
      factors(Offset{A.local()} * block_size * block_size),
      signs(Offset{A.owned()} * block_size),
      isolated(signs.size()),
      weights(A.local()),
      roots_(signs.size()) {
  const auto all_factors = factors.overwrite(), roots = roots_.overwrite();
  const auto all_signs = signs.overwrite();
  const auto scale_node = [&](auto n, Offset i) {
    const SparseRow<double> row = A[static_cast<Index>(i)];
    const Offset stride = Offset{row.size} * n;
    Index own = -1;
    double others = 0, trace = 0;
    for (Index k = 0; k < row.size; ++k) {
      own = row.columns[k] == i ? k : own;
      others += row.columns[k] == i ? 0 : std::abs(A.trace(row, k, n == 1 ? 1 : leading));
    }
    auto block = zero_block(n, n);
    for (int r = 0; r < n; ++r) {
      const std::span<const double> run(row.values + r * stride, stride);
      if (own >= 0) std::copy_n(&run[own * n], int{n}, &block[r * n]);
      isolated[i * n + r] = is_zero_but_at(run, own * n + r);
      if (r < leading && !isolated[i * n + r]) trace += block[r * n + r];
    }
    weights[i] = trace != 0 ? std::copysign(1 / std::sqrt(std::abs(trace)), trace) : 0;
    for (double& entry : block) entry *= trace != 0 ? 1 + others / std::abs(trace) : 1;
    double* const W = &all_factors[i * n * n];
    factorise_block(n, block.data(), W, &all_signs[i * n]);
    for (int r = 0; r < n; ++r) roots[i * n + r] = 1 / W[r * n + r];
  };
  const auto scale_all = [&](auto n) { for_each_index(A.owned(), [&](Offset i) { scale_node(n, i); }); };
  block_size == 1   ? scale_all(Size<1>{})
  : block_size == 3 ? scale_all(Size<3>{})
                    : scale_all(Size<0>{block_size});
  A.halo->update(all_factors, block_size * block_size);
  A.halo->update(weights);
}

NearNullSpace Scaling::scaled(NearNullSpace modes) const {
  const Offset n = block_size, count = modes.count;
  const auto all_factors = factors.read();
  for (Offset node = 0; node < std::ssize(signs) / n; ++node) {
    const double* const W = &all_factors[node * n * n];
    double* const x = &modes.values[node * n * count];
    for (Offset r = n - 1; r >= 0; --r)
      for (Offset m = 0; m < count; ++m) {
        for (Offset k = r + 1; k < n; ++k) x[r * count + m] -= W[k * n + r] * x[k * count + m];
        x[r * count + m] *= W[r * n + r] != 0 ? 1 / W[r * n + r] : 0;
      }
  }
  return modes;
}

Number Scaling::narrow(In b, Floats& to) const {
  const Memory where = b.place().memory();
  const Number size = largest_soon(b, Values(roots_, b.place()));
  convert({std::ssize(b) / block_size, 1, b.array().read(where).data(), to.overwrite(where).data(), nullptr,
           nullptr, nullptr, factors.read(where).data(), signs.read(where).data(), block_size},
          1 / size, b.place().executor);
  return size;
}

void Scaling::widen(Number size, const Floats& from, Out x) const {
  const Memory where = x.place().memory();
  convert({std::ssize(x) / block_size, 1, nullptr, nullptr, from.read(where).data(),
           x.array().overwrite(where).data(), nullptr, factors.read(where).data(), nullptr, block_size},
          size, x.place().executor);
  x.array().publish();
}

}  // namespace weakform::solver::levels
