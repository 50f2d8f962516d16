// A complex matrix is stored as real blocks [[a, -b], [b, a]].
#pragma once

#include <complex>

#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform::solver {

/// The owned rows of such a matrix as complex numbers. Column j stands for the real columns 2 j and 2 j + 1.
struct ComplexRows {
  std::vector<Offset> starts;
  std::vector<Index> columns;
  std::vector<std::complex<double>> values;

  /// Nothing if its blocks have another form, as those of a Jacobian may. Collective.
  static std::optional<ComplexRows> of(const Matrix& A);

  [[nodiscard]] Index size() const { return static_cast<Index>(starts.size()) - 1; }
};

/// Whether a matrix on a complex space has such blocks, up to the rounding of each row. Collective.
bool is_complex_linear(const Matrix& A);

}  // namespace weakform::solver
