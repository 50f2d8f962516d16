#pragma once

#include <weakform/bridge/adjoint/tracked.hpp>
#include <weakform/runtime/linalg/values.hpp>

namespace weakform {

/// The derivatives of one number by each value of a Tracked. They are summed where they were computed.
class Sensitivity {
 public:
  /// Takes over an array that is laid out as a function of this space.
  Sensitivity(const FunctionSpace& space, Array<double> values, solver::Place place)
      : values_(space, std::move(values), std::move(place)) {}
  /// The same on the host.
  Sensitivity(const FunctionSpace& space, Array<double> values)
      : Sensitivity(space, std::move(values), {{}, space.mesh().ranks()}) {}
  /// By the components of a constant, on every rank.
  explicit Sensitivity(const std::vector<double>& numbers) : values_(Array<double>(numbers)) {}
  static Sensitivity zero(const Tracked& by);

  [[nodiscard]] Sensitivity copy() const;
  void add(const Sensitivity& other);

  [[nodiscard]] const solver::Values& values() const { return values_; }
  solver::Values& values() { return values_; }
  /// It shares the values.
  [[nodiscard]] Vector as_vector(const FunctionSpace& space) const;

 private:
  explicit Sensitivity(solver::Values values) : values_(std::move(values)) {}

  solver::Values values_;
};

}  // namespace weakform
