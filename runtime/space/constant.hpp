#pragma once

#include <complex>
#include <optional>

#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// A handle to a number or tensor that a form reads when it is assembled; copies share it.
/// One without a mesh may stand in forms on any.
class Constant {
 public:
  explicit Constant(double value);
  Constant(const Mesh& mesh, double value);
  /// A vector, unless a shape is given.
  explicit Constant(const std::vector<double>& values);
  Constant(const Mesh& mesh, const std::vector<double>& values);
  Constant(const std::optional<Mesh>& mesh, const std::vector<double>& values, const Shape& shape,
           bool complex = false);
  template <std::same_as<std::complex<double>> Complex>
  Constant(const Mesh& mesh, Complex value) : Constant(mesh, {value.real(), value.imag()}, {}, true) {}

  [[nodiscard]] const std::optional<Mesh>& mesh() const;
  [[nodiscard]] const Shape& shape() const;
  /// If so, each value is a real part and then an imaginary one.
  [[nodiscard]] bool is_complex() const;
  /// Their address never changes, and they may be written at any time.
  [[nodiscard]] std::span<double> values() const;
  void set(double value);
  template <std::same_as<std::complex<double>> Complex>
  void set(Complex value) {
    set(std::vector{value.real(), value.imag()});
  }
  void set(const std::vector<double>& values);

  [[nodiscard]] const void* identity() const { return state_.get(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weakform
