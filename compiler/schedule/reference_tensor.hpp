#pragma once

#include <weakform/compiler/schedule/blocks.hpp>
#include <weakform/compiler/schedule/points.hpp>

namespace weakform {

/// A block of a local tensor as the sum of factors[e] * table[i][j][e], over the factors and their samples.
/// An argument that the form lacks has no axis in the table.
struct ReferenceTensor {
  std::vector<Scalar> factors;
  TableView table;

  /// The entry at these subscripts, added to `start`.
  [[nodiscard]] Scalar entry(ir::Subscripts subscripts, Scalar start = {}) const;
  /// For a table that is known: entry number n, with zeros dropped and each number multiplied once.
  [[nodiscard]] Scalar folded_entry(std::size_t n) const;
  /// How many multiplications all of those take at most.
  [[nodiscard]] std::size_t count_products() const;
};

/// The sum of some with known tables, as one.
ReferenceTensor sum_of(const std::vector<ReferenceTensor>& parts, const TensorBlock& block, Tables& tables);

/// Integrates the products of a block's basis functions at `quadrature` points, against the weights of each
/// of the `samples`. The terms' factors are the code that reads a sample.
ReferenceTensor integrate_basis(const TensorBlock& block, PointSet& quadrature, const PointSet& samples,
                                const std::vector<Sampling::Weights>& weights, Tables& tables);

}  // namespace weakform
