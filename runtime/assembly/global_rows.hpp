#pragma once

#include <weakform/runtime/assembly/plan.hpp>

namespace weakform {

/// Completes the rows of real elements under MPI, to which every rank's cells add.
///
/// The rank that owns a column has assembled all that meets it, and sends that entry to the row's owner. What
/// has no such column is summed over the ranks' own cells.
class GlobalRows {
 public:
  /// From a tensor to which only this rank's own cells have added so far. `sparsity` is null for a vector.
  GlobalRows(const DofMap& dofmap, const Sparsity* sparsity, const Array<double>& values);

  /// Collective, once the ghost cells have added too.
  void finish(Array<double>& values);

 private:
  /// Calls `visit` with the place of each value of a block, if the tensor has it.
  template <class Visit>
  void each_value(Index row, Index column, Visit visit) const;
  template <class Visit>
  void each_shared_value(Visit visit) const;
  void gather_row(Index row, std::span<double> values) const;

  const DofMap& dofmap_;
  const Sparsity* sparsity_;
  std::vector<double> shared_;
};

}  // namespace weakform
