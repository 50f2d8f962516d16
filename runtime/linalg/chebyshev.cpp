#include <weakform/runtime/linalg/chebyshev.hpp>

#include <array>

namespace weakform::solver {
namespace {

struct Tridiagonal {
  /// beside[i] joins rows i and i + 1. The last joins the row that Lanczos's method would add next.
  std::vector<double> diagonal, beside;

  /// Gershgorin's. The rows of a long run tend to a half, a quarter and a quarter of the largest eigenvalue,
  /// so this is near it long before the tridiagonal matrix's own largest is.
  [[nodiscard]] double upper_bound() const {
    double bound = 0;
    for (std::size_t i = 0; i < diagonal.size(); ++i)
      bound = std::max(bound, diagonal[i] + beside[i] + (i > 0 ? beside[i - 1] : 0));
    return bound;
  }

  [[nodiscard]] bool is_definite_above(double shift) const {
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size() && pivot > 0; ++i)
      pivot = diagonal[i] - shift - (i > 0 ? beside[i - 1] * beside[i - 1] / pivot : 0);
    return pivot > 0;
  }

  /// Or nearly zero, if that is not positive.
  [[nodiscard]] double smallest_eigenvalue() const {
    double low = 0, high = upper_bound();
    for (int halving = 0; halving < 30; ++halving) {
      const double middle = (low + high) / 2;
      (is_definite_above(middle) ? low : high) = middle;
    }
    return high;
  }
};

}  // namespace

Spectrum estimate_spectrum(const std::function<void(In, Out)>& multiply, In like, int steps) {
  std::array vectors{zeros_like(like), zeros_like(like)};
  Values product = unset_like(like);
  perturb(vectors[0], 1);
  Tridiagonal matrix;
  double length = norm(vectors[0]);
  for (int step = 0; step < steps && length > 1e-5 * matrix.upper_bound(); ++step) {
    // The next vector takes the place of the one before.
    Values &v = vectors[step % 2], &other = vectors[1 - step % 2];
    set(v, {1 / length, v});
    multiply(v, product);
    const double along = dot(v, product);
    length = std::sqrt(
        update_and_dot({{other, {{-length, other}, product, {-along, v}}}}, {{other, other}})[0].value());
    matrix.diagonal.push_back(along);
    matrix.beside.push_back(length);
  }
  if (!(matrix.upper_bound() > 0)) return {1, 1};
  return {matrix.smallest_eigenvalue(), matrix.upper_bound()};
}

Chebyshev::Chebyshev(Smoothing smoothing, double largest, std::optional<Floats> weights)
    : weights_(std::move(weights)) {
  const auto add = [&](double momentum, double gain) {
    factors_.push_back({static_cast<float>(momentum), static_cast<float>(gain)});
  };
  if (smoothing.range == 0) {
    add(0, 4 / (3 * largest));
    for (int i = 1; i < smoothing.degree; ++i)
      add((2.0 * i - 1) / (2 * i + 3), (8.0 * i + 4) / ((2 * i + 3) * largest));
    return;
  }
  const double middle = largest * (1 + 1 / smoothing.range) / 2, radius = largest - middle;
  add(0, 1 / middle);
  double ratio = radius / middle;
  for (int i = 1; i < smoothing.degree; ++i) {
    const double divisor = 2 * middle - radius * ratio;
    add(ratio * radius / divisor, 2 / divisor);
    ratio = radius / divisor;
  }
}

// Each step overwrites the iterate before the last, which `spare` holds.

void Chebyshev::smooth_from_zero(const Step& step, const LevelSpace& space, const Floats& b, Floats& x,
                                 Floats& spare) const {
  const Floats* const weights = weights_ ? &*weights_ : nullptr;
  blend(space, {0, 0, factors_[0].gain, &b, weights}, nullptr, nullptr, x);
  for (std::size_t i = 1; i < factors_.size(); ++i) {
    const auto [momentum, gain] = factors_[i];
    step(x, {i == 1 ? 0 : -momentum, 1 + momentum, gain, &b, weights}, spare);
    std::swap(x, spare);
  }
}

void Chebyshev::smooth(const Step& step, const Floats& b, Floats& x, Floats& spare) const {
  for (const auto [momentum, gain] : factors_) {
    step(x, {-momentum, 1 + momentum, gain, &b, weights_ ? &*weights_ : nullptr}, spare);
    std::swap(x, spare);
  }
}

}  // namespace weakform::solver
