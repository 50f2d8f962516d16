#pragma once

#include <weakform/runtime/linalg/values.hpp>
#include <weakform/runtime/space/slip.hpp>

namespace weakform::solver {

/// A sparse matrix of scalars, written row by row.
class RowWriter {
 public:
  void add(Offset column, double value) {
    columns_.push_back(static_cast<Index>(column));
    values_.push_back(value);
  }
  void end_row() { starts_.push_back(static_cast<Index>(columns_.size())); }
  [[nodiscard]] Rows rows() const {
    return {Positions(starts_), Positions(columns_), Array<double>(values_)};
  }

 private:
  std::vector<Index> starts_{0}, columns_;
  std::vector<double> values_;
};

/// Splits vectors at SlipNodes, wherever they are. A *list* has one entry for each dof of those nodes.
class SlipProjection {
 public:
  explicit SlipProjection(SlipNodes nodes = {}, const Place& place = {});

  [[nodiscard]] const SlipNodes& nodes() const { return nodes_; }
  [[nodiscard]] const Positions& dofs() const { return dofs_; }

  /// x = P x.
  void project(Out x) const;
  /// The list of N x, which is valid until the next call.
  In normal_part(In x) const;
  /// The list in which each dof has the mean of its node's entries, valid as long.
  In node_means(In x) const;
  /// Adds a list to a vector.
  void add_list(Term list, Out x) const;

 private:
  In listed(const Rows& rows, In x) const;

  SlipNodes nodes_;
  Positions dofs_;
  Rows tangential_, normal_, means_;
  mutable Values list_, sum_;
};

}  // namespace weakform::solver
