// A kernel's second stage, which takes the factors to the entries of some rows.
#pragma once

#include <weakform/compiler/schedule/reference_tensor.hpp>

namespace weakform {

/// Terms that are contracted in two steps: t[b] for each of the trial terminals, and then their sum with
/// trial[b].
struct TwoSteps {
  /// They depend on q and i.
  std::vector<Scalar> t;
  std::vector<TableView> trial;
};

/// How a block of the local tensor is computed: the sum of the parts that it has.
struct BlockSchedule {
  DofSlice test, trial;
  std::optional<ReferenceTensor> on_cell = {};
  std::optional<ReferenceTensor> at_points = {};
  std::optional<TwoSteps> in_two_steps = {};
};

/// The terms' factors are the code that reads them at a point, with its weight.
TwoSteps in_two_steps(const TensorBlock& block, PointSet& points, Tables& tables);

/// Whether every entry can be written as a formula in the factors, with at most so many products in all.
bool can_unroll(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature, int products);

ir::Block unrolled_rows(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature);
ir::Block looped_rows(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature,
                      int points, bool row_in_registers, Names& names);

}  // namespace weakform
