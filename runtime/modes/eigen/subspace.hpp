#pragma once

#include <weakform/runtime/modes/eigen/columns.hpp>
#include <weakform/runtime/modes/shifted_inverse.hpp>

namespace weakform::modes {

/// The span of the modes that have been found, and the shifted inverse T with those taken out.
///
/// T reads only the dofs that have mass, so the search is made in *short* vectors, which hold those alone,
/// times the roots of their masses. That rids them of units, and of the multipliers of constraints, on which
/// T has Jordan blocks. One more product with T gives the *whole* vector.
class Subspace {
 public:
  explicit Subspace(ShiftedInverse& T);

  [[nodiscard]] const ShiftedInverse& inverse() const { return T_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  /// Of a short vector, on all ranks together.
  [[nodiscard]] Offset rows() const { return rows_; }
  /// Orthonormal and short.
  [[nodiscard]] const Dense& basis() const { return basis_; }
  /// T times each of those, whole.
  [[nodiscard]] const Dense& images() const { return images_; }

  [[nodiscard]] Dense shortened(const Eigen::Ref<const Dense>& whole) const;
  /// Short; see irregular_values.
  [[nodiscard]] Column irregular(int seed) const;
  /// T x, less its part in the span. Its eigenvalues are those of T that have not been found, and zeros.
  [[nodiscard]] Column deflated(const Column& x) const;

  /// Takes in an eigenvector of the real operator that `deflated` is, unless it adds too little.
  void add(const DominantPair& pair);
  /// Takes in all short vectors, of which there must be few.
  void add_all();

 private:
  [[nodiscard]] Column image(const Column& x) const;
  /// All of the columns or none, since one of a pair spans nothing invariant.
  void add_together(const Dense& vectors);
  void append(const Dense& orthonormal);
  void balance_fields();

  ShiftedInverse& T_;
  Columns columns_;
  /// For each row of a short vector: its row in a whole one, and its factor.
  std::vector<Index> places_;
  Eigen::VectorXd weights_;
  Offset rows_;
  Dense basis_, images_;
};

}  // namespace weakform::modes
