#pragma once

#include <weakform/compiler/schedule/integrand.hpp>
#include <weakform/compiler/schedule/loops.hpp>

namespace weakform {

/// The rows or columns of a local tensor that belong to one copy of one basis, on one side. An argument that
/// the form lacks has a slice of one.
struct DofSlice {
  int start = 0, stride = 1, count = 1;
  Side side = Side::none;

  /// The row or column of basis function `k`.
  [[nodiscard]] ir::Subscript position(const ir::Subscript& k) const { return stride * k + start; }
  /// Those of its basis functions whose rows are asked for.
  [[nodiscard]] ir::AskedFor range() const { return {start, stride, count}; }
  friend auto operator<=>(const DofSlice&, const DofSlice&) = default;
};

/// The monomials that make up one block of a local tensor.
struct TensorBlock {
  DofSlice test, trial;
  std::vector<Monomial> terms;
};

/// Ordered by their first row and then their first column. Blocks that are zero are left out.
std::vector<TensorBlock> split_into_blocks(const std::vector<Monomial>& monomials);

/// The factors of these terms, with equal or opposite ones counted once, and no sign.
std::vector<Scalar> distinct_factors(const std::vector<Monomial>& terms);

/// The trial terminals of these terms.
std::vector<Scalar> distinct_trials(const std::vector<Monomial>& terms);

}  // namespace weakform
