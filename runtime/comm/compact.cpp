#include <weakform/runtime/comm/compact.hpp>

#include <algorithm>
#include <utility>

namespace weakform {
namespace {

template <class Number>
Compacted compact_numbers(std::span<const Number> numbers, std::size_t spare) {
  Compacted result;
  if (numbers.empty()) return result;
  auto& [distinct, places] = result;
  places.reserve(numbers.size() + spare);
  places.resize(numbers.size());

  std::int64_t lowest = numbers[0], highest = numbers[0];
  for (const std::int64_t number : numbers) {
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  // A table of the whole range is faster than sorting, unless it is nearly empty.
  if (range / 8 < numbers.size()) {
    Unset<Index> place_of(range + 1);
    std::ranges::fill(place_of, 0);
    for (const std::int64_t number : numbers) place_of[number - lowest] = 1;
    distinct.resize(std::ranges::count(place_of, 1));
    // The last is present, so no write goes beyond the end.
    for (Offset i = 0, count = 0; i < std::ssize(place_of); ++i) {
      distinct[count] = lowest + i;
      const Index present = std::exchange(place_of[i], static_cast<Index>(count));
      count += present;
    }
    std::ranges::transform(numbers, places.begin(), [&](std::int64_t n) { return place_of[n - lowest]; });
  } else {
    distinct.assign(numbers.begin(), numbers.end());
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    std::ranges::transform(numbers, places.begin(), [&](std::int64_t number) {
      return static_cast<Index>(std::ranges::lower_bound(distinct, number) - distinct.begin());
    });
  }
  return result;
}

}  // namespace

Compacted compact(std::span<const std::int64_t> numbers, std::size_t spare) {
  return compact_numbers(numbers, spare);
}
Compacted compact(std::span<const Index> numbers, std::size_t spare) {
  return compact_numbers(numbers, spare);
}

}  // namespace weakform
