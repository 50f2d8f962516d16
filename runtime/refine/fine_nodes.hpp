#pragma once

#include <weakform/runtime/comm/runs.hpp>
#include <weakform/runtime/refine/sites.hpp>
#include <weakform/runtime/refine/subdivision.hpp>

namespace weakform {

/// The nodes of a subdivided mesh. The old ones keep their input numbers, and the new ones follow.
///
/// A new node's *anchor* is the vertex with the lowest input number of the edge, face or cell that it lies
/// inside. A rank holds all the cells around the vertices of its own, and so numbers their nodes unaided.
class FineNodes {
 public:
  /// Collective. Both must outlive it.
  FineNodes(const Mesh& mesh, const Subdivision& parts);

  [[nodiscard]] std::int64_t total() const { return total_; }
  /// The nodes of the children of this rank's own cells. Those of a cell start at row `first_rows[cell]`.
  [[nodiscard]] Unset<std::int64_t> cells(std::span<const std::int64_t> first_rows) const;
  /// Collective. From `width` values at each old node, this rank's even share of those at all nodes. A node
  /// that no cell uses gets `absent`.
  [[nodiscard]] std::vector<double> extend(std::span<const double> values, int width, double absent) const;
  /// Calls `visit(number, shares)` for each new node that this rank numbers, with the old vertices that it
  /// lies between.
  void for_each_new(
      const std::function<void(std::int64_t, std::span<const std::pair<Index, double>>)>& visit) const;

 private:
  /// A new node, as one cell has it.
  struct Use {
    Index cell;
    Index site;
  };
  struct Key;

  template <class Visit>
  void for_each_use(Visit visit) const;
  void list_uses();
  [[nodiscard]] Index anchor_of(const Use& use) const;
  [[nodiscard]] Key key_of(const Use& use) const;
  /// Returns how many nodes each anchor has. In `groups`, its first uses become one for each, in their order.
  Unset<Index> rank_within_anchors(Groups& groups);

  const Mesh& mesh_;
  const Subdivision& parts_;
  Connectivity old_cells_;
  std::span<const std::int64_t> old_numbers_, cell_numbers_;
  NodeSites sites_;

  /// Those of cell c are from use_starts_[c] to use_starts_[c + 1].
  Unset<Index> use_starts_;
  Unset<Use> uses_;
  Unset<std::int64_t> number_of_use_;
  /// For each new node whose anchor this rank owns, its use in the cell with the lowest input number.
  Unset<Index> owned_;
  std::int64_t total_;
  /// From the old nodes that this rank owns, followed by those.
  std::optional<RowShuffle> shuffle_;
};

}  // namespace weakform
