#pragma once

#include <weakform/runtime/linalg/chebyshev.hpp>
#include <weakform/runtime/linalg/levels/scaling.hpp>
#include <weakform/runtime/linalg/sliced.hpp>

namespace weakform::solver::levels {

/// S W A W^T in single precision; see Scaling.
class ScaledMatrix {
 public:
  ScaledMatrix(const LevelMatrix& A, const Scaling& scaling, const Executor& executor);

  /// Collective, as is the step.
  [[nodiscard]] Spectrum spectrum(int lanczos_steps) const;
  /// Valid for as long as this stays where it is.
  [[nodiscard]] Chebyshev::Step step() const;

 private:
  LevelSpace space_;
  Sliced<float> entries_;
};

/// What a ScaledMatrix would show of its spectrum, found on the host without storing one. Collective.
Spectrum scaled_spectrum(const SquareMatrix& A, const Scaling& scaling, int lanczos_steps);

/// S W A W^T in double precision, with ascending columns, and ones on the diagonal where it would be zero.
SquareMatrix scaled_copy(const LevelMatrix& A, const Scaling& scaling);

}  // namespace weakform::solver::levels
