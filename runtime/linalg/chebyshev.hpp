// Chebyshev's iteration in single precision, and the eigenvalues that it needs.
#pragma once

#include <weakform/runtime/linalg/floats.hpp>

namespace weakform::solver {

struct Smoothing {
  /// How many steps there are before a coarse correction, and how many after.
  int degree = 2;
  /// They damp the eigenvalues down to the largest over this. With zero they are of the fourth kind, which
  /// needs no such bound.
  double range = 0;
};

/// What some steps of Lanczos's method show of a symmetric matrix's eigenvalues.
struct Spectrum {
  /// The smallest is at most this.
  double smallest;
  /// The largest is hardly ever above this.
  double largest;
};

/// Of `multiply(x, y)`, which sets y = A x for vectors like this one. Collective.
Spectrum estimate_spectrum(const std::function<void(In, Out)>& multiply, In like, int steps);

class Chebyshev {
 public:
  /// Blends A x into `out`. It may update the ghosts of x.
  using Step = std::function<void(Floats& x, const Blend& blend, Floats& out)>;

  Chebyshev() = default;
  /// For a matrix whose eigenvalues, with these weights on its rows, are at most `largest`.
  Chebyshev(Smoothing smoothing, double largest, std::optional<Floats> weights = {});

  /// Both leave the answer in `x`, and may exchange its array with `spare`. The first saves a product.
  void smooth_from_zero(const Step& step, const LevelSpace& space, const Floats& b, Floats& x,
                        Floats& spare) const;
  void smooth(const Step& step, const Floats& b, Floats& x, Floats& spare) const;

 private:
  /// A step adds `momentum` times the step before, and `gain` times the weighted residual.
  struct Factors {
    float momentum, gain;
  };
  std::vector<Factors> factors_;
  std::optional<Floats> weights_;
};

}  // namespace weakform::solver
