// All that a Krylov method knows of a problem. Both work where their vectors are, on the host or on a device.
// They are collective, and never write the vector that they read.
#pragma once

#include <string>

#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

class LinearOperator {
 public:
  virtual ~LinearOperator() = default;
  /// y = A x.
  virtual void multiply(In x, Out y) const = 0;
};

class Preconditioner {
 public:
  virtual ~Preconditioner() = default;
  /// For a report: "aggregation".
  [[nodiscard]] virtual std::string name() const = 0;
  /// Sets x to something like the inverse of A times b. One that works in single precision is linear only up
  /// to its rounding, so it needs a flexible Krylov method.
  virtual void apply(In b, Out x) = 0;
};

}  // namespace weakform::solver
