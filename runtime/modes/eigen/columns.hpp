// Long vectors as columns of complex numbers, whether the space is real or complex. Each rank has its rows.
#pragma once

#include <weakform/runtime/modes/eigen/dense.hpp>
#include <weakform/runtime/modes/pencil.hpp>

namespace weakform::modes {

using RealMap = std::function<void(std::span<const double> x, std::span<double> y)>;

/// Between columns and the arrays of a space, which for a complex one alternate real and imaginary parts.
class Columns {
 public:
  explicit Columns(const Pencil& pencil) : ranks_(pencil.ranks()), complex_(pencil.is_complex()) {}

  /// How many of an array's values make a row.
  [[nodiscard]] int parts() const { return complex_ ? 2 : 1; }

  [[nodiscard]] Column from(std::span<const double> values) const {
    Column x(values.size() / parts());
    for (Offset i = 0; i < x.size(); ++i)
      x[i] = complex_ ? Complex(values[2 * i], values[2 * i + 1]) : values[i];
    return x;
  }

  /// A real space takes the real parts.
  [[nodiscard]] std::vector<double> values_of(const Column& x) const {
    std::vector<double> values(x.size() * parts());
    for (Offset i = 0; i < x.size(); ++i) {
      values[i * parts()] = x[i].real();
      if (complex_) values[2 * i + 1] = x[i].imag();
    }
    return values;
  }

  /// Applies a linear map of arrays. Collective.
  [[nodiscard]] Column apply(const RealMap& map, const Column& x) const {
    const auto once = [&](const Column& part) {
      const std::vector<double> in = values_of(part);
      std::vector<double> out(in.size());
      map(in, out);
      return from(out);
    };
    Column y = once(x);
    if (!complex_ && ranks_.any((x.imag().array() != 0).any())) y += Complex(0, 1) * once(Complex(0, -1) * x);
    return y;
  }

  /// The inner products of each of X with each of Y, which is conjugate in X. Collective.
  [[nodiscard]] Dense gram(const Eigen::Ref<const Dense>& X, const Eigen::Ref<const Dense>& Y) const {
    Dense products = X.adjoint() * Y;
    ranks_.reduce({reinterpret_cast<double*>(products.data()), static_cast<std::size_t>(2 * products.size())},
                  Reduction::sum);
    return products;
  }

  [[nodiscard]] double norm(const Column& x) const { return std::sqrt(ranks_.sum(x.squaredNorm())); }
  /// The sum of the magnitudes of an inner product's terms.
  [[nodiscard]] double gross_dot(const Column& x, const Column& y) const {
    return ranks_.sum(x.cwiseAbs2().cwiseSqrt().dot(y.cwiseAbs2().cwiseSqrt()));
  }

 private:
  Ranks ranks_;
  bool complex_;
};

}  // namespace weakform::modes
