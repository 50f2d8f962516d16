#pragma once

#include <weakform/runtime/kernel/contract.hpp>
#include <weakform/runtime/space/dofmap.hpp>

namespace weakform {

/// Cells or facets in some order, as kernel::Items has them.
struct ItemList {
  Offset count = 0;
  int cells_per_item = 1;
  /// Empty if item i is cell i.
  Array<Index> cells = Array<Index>();
  /// Empty for cells.
  Array<kernel::Sides> sides = Array<kernel::Sides>();
  /// Only where factors are stored: each item's place among them.
  Array<Index> places = Array<Index>();

  /// Without the tables of a plan.
  [[nodiscard]] kernel::Items view(Memory where) const;
  [[nodiscard]] std::size_t bytes() const {
    return (cells.size() + places.size()) * sizeof(Index) + sides.size() * sizeof(kernel::Sides);
  }
  /// The items at these positions. Position -1 gives cell -1.
  [[nodiscard]] ItemList select(std::span<const Index> positions) const;
};

/// What an integral sums over, in the order of the cells.
struct Region {
  ItemList items;
  Source source = {};
};

/// Which of the cells or facets that a process holds. On one process, all are interior.
enum class Layer : std::uint8_t {
  interior,    ///< those that read no ghost
  own_rim,     ///< the others that count in its share of a functional
  rim,         ///< the others that may add to its rows
  foreign_rim  ///< those of the rim that are not its own
};

/// Where a layer's cells begin and end.
std::array<Index, 2> cells_in(Layer layer, const CellLayers& layers);

/// Made once, and the interior collectively. A tag that the mesh lacks, or whose facets are all of the other
/// kind, is a MeshError.
std::shared_ptr<const Region> region_of(const Mesh& mesh, Entity entity, std::span<const Tag> tags,
                                        Layer layer = Layer::interior);

/// Reads the blocks that items have under a restriction: those of an item's first cell, then those of its
/// second.
class ItemBlocks {
 public:
  ItemBlocks(const ItemList& items, const Restriction& restriction)
      : cells_(items.cells.read().data()),
        table_(restriction.view(Memory::host)),
        cells_per_item_(items.cells_per_item),
        width_(restriction.width) {}

  [[nodiscard]] int per_item() const { return cells_per_item_ * width_; }
  /// False for padding.
  [[nodiscard]] bool exists(Offset item) const { return !cells_ || cells_[item * cells_per_item_] >= 0; }

  Index operator()(Offset item, int k) const {
    const int side = k < width_ ? 0 : 1;
    return table_.block(first_slot(item, side) + k - side * width_);
  }

  /// Calls `visit` with these of an item's blocks.
  template <class Visit>
  void each(Offset item, std::span<const int> which, Visit visit) const {
    const Offset first = first_slot(item, 0);
    if (cells_per_item_ == 1 && table_.blocks) {
      for (const int k : which) visit(table_.blocks[first + k]);
      return;
    }
    const Offset second = first_slot(item, cells_per_item_ - 1) - width_;
    for (const int k : which) visit(table_.block((k < width_ ? first : second) + k));
  }

  /// For the same items: whether they read the very same table.
  bool operator==(const ItemBlocks& other) const {
    return table_.blocks == other.table_.blocks && table_.rows == other.table_.rows && width_ == other.width_;
  }

 private:
  [[nodiscard]] Offset first_slot(Offset item, int side) const {
    return table_.first_slot(static_cast<Index>(cells_ ? cells_[item * cells_per_item_ + side] : item),
                             width_);
  }

  const Index* cells_;
  kernel::Restriction table_;
  int cells_per_item_;
  int width_;
};

/// Orders items so that those with the same tables are together.
inline int table_key(const kernel::Sides& sides) {
  return sides.facet[0] << 6 | sides.facet[1] << 3 | sides.symmetry;
}

/// Refuses a number of `what` that an Index cannot hold.
Index checked_index(Offset count, std::string_view what);

}  // namespace weakform
