// From numbers that count through a whole job to ones that count through what a rank holds.
#pragma once

#include <cstdint>
#include <span>

#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

struct Compacted {
  /// Ascending.
  Unset<std::int64_t> distinct;
  /// The place among those of each number that was given.
  Unset<Index> places;
};

/// Its time and memory follow the length of the list, however large the numbers. `places` can grow by `spare`
/// entries without moving.
Compacted compact(std::span<const std::int64_t> numbers, std::size_t spare = 0);
Compacted compact(std::span<const Index> numbers, std::size_t spare = 0);

}  // namespace weakform
