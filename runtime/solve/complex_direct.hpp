// A factorisation in complex numbers takes half the work and memory of one of the real blocks, and half again
// if the matrix equals its transpose.
#pragma once

#include <weakform/runtime/linalg/complex_rows.hpp>
#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// A library's factors of a complex matrix. All its calls are collective.
class ComplexFactors {
 public:
  virtual ~ComplexFactors() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Each matrix has the pattern of the first.
  virtual void factorise(const ComplexRows& A) = 0;
  /// In place, on owned values, with the matrix or with its conjugate transpose.
  virtual void solve(std::span<std::complex<double>> x, bool adjoint) = 0;
};

/// It turns to `real_method` for as long as the matrix stands for no complex one.
std::unique_ptr<Method> make_complex_direct(const AssembledMatrix& system,
                                            std::unique_ptr<ComplexFactors> factors,
                                            std::function<std::unique_ptr<Method>()> real_method);

}  // namespace weakform::solver
