// All that is asked of an eigensolver library: the largest eigenvalues of a real operator. Shifts, multiple
// eigenvalues, complex numbers and all that judges an answer are outside, and the same for each library.
#pragma once

#include <complex>
#include <functional>

#include <weakform/runtime/comm/ranks.hpp>

namespace weakform::modes {

using Complex = std::complex<double>;

/// Vectors hold this rank's entries.
struct DominantRequest {
  Ranks ranks;
  /// Collective. Its largest eigenvalues are near 1 in size.
  std::function<void(std::span<const double> x, std::span<double> y)> multiply;
  std::vector<double> start;
  int count;
  /// How many Krylov vectors to keep, which is fewer than the operator has rows.
  int basis_size;
  /// For each residual, relative to its eigenvalue.
  double tolerance;
  int restarts;
};

struct DominantPair {
  Complex value;
  std::vector<Complex> vector;
};

/// Gives those pairs that converged, which may be fewer or more than were asked for.
using DominantSearch = std::function<std::vector<DominantPair>(const DominantRequest&)>;

}  // namespace weakform::modes
