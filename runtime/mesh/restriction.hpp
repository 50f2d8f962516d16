#pragma once

#include <weakform/core/source.hpp>
#include <weakform/runtime/device/array.hpp>
#include <weakform/runtime/kernel/contract.hpp>

namespace weakform {

/// How many of something this process holds. Those that it owns come first; one process has no ghosts.
struct Ownership {
  Index owned = 0;
  Index ghosts = 0;

  [[nodiscard]] Index local() const { return owned + ghosts; }
};

/// Takes each cell to the places of its values in an array: by a table or by a stride, and perhaps first
/// through a map to other cells. Values come in blocks, so value k of the cell in row r is at blocks[r *
/// width + k / block_size] * block_size + k % block_size.
struct Restriction {
  int width;
  int block_size;
  /// Of the blocks.
  Ownership count;
  /// If it is empty, each row has the next `width` blocks to itself.
  Array<Index> blocks = Array<Index>();
  /// What to multiply each of `blocks` by to get the cell's own values. Empty if that is always 1.
  Array<signed char> signs = Array<signed char>();
  /// Each cell's row. Empty if that is the cell's own number.
  Array<Index> rows = Array<Index>();
  /// Shared by restrictions that differ only in their block sizes and signs, as their patterns and plans are.
  Source numbering = {};

  /// For cells that read the values of others, such as those of a parent mesh: cell c reads `cells[c]`.
  [[nodiscard]] Restriction through(std::span<const Index> cells) const {
    Restriction mapped{width, block_size, count, blocks, signs, Array<Index>(cells)};
    if (const auto before = rows.read(); !before.empty())
      for (Index& row : mapped.rows.modify()) row = before[row];
    return mapped;
  }

  [[nodiscard]] kernel::Restriction view(Memory where) const {
    return {rows.read(where).data(), blocks.read(where).data(), signs.read(where).data()};
  }
  [[nodiscard]] Index owned_size() const { return count.owned * block_size; }
  /// How many values the array has in this process, ghosts included.
  [[nodiscard]] Index size() const { return count.local() * block_size; }
};

}  // namespace weakform
