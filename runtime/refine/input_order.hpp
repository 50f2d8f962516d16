#pragma once

#include <weakform/runtime/comm/runs.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {

/// Numbers for things that some nodes or cells each bring, which do not depend on the partition.
struct Allotment {
  /// The first number of each of this rank's nodes or cells, ghosts included.
  Unset<std::int64_t> first;
  std::int64_t total;
};

/// Collective. Gives out runs of numbers in the order of the `input_numbers`, which are below `end`. The
/// first of them are those that this rank owns, and each of these has a count.
inline Allotment allot_in_input_order(const Ranks& ranks, std::span<const std::int64_t> input_numbers,
                                      std::int64_t end, std::span<const Index> counts) {
  const auto to_starts = [&](auto& share) {
    const RowRun run = RowRun::of(ranks, std::reduce(share.begin(), share.end()));
    std::exclusive_scan(share.begin(), share.end(), share.begin(), run.first);
    return run.total;
  };
  if (ranks.distributed()) {
    std::vector<std::int64_t> share =
        RowShuffle(ranks, input_numbers.first(counts.size()), end)
            .to_share(std::vector<std::int64_t>(counts.begin(), counts.end()), 1);
    const std::int64_t total = to_starts(share);
    const std::vector<std::int64_t> first = RowShuffle(ranks, input_numbers, end).from_share(share, 1);
    return {{first.begin(), first.end()}, total};
  }
  Unset<std::int64_t> all = filled<std::int64_t>(end, 0);
  for_each_index(std::ssize(counts), [&](Offset i) { all[input_numbers[i]] = counts[i]; });
  Allotment allotment{Unset<std::int64_t>(counts.size()), to_starts(all)};
  for_each_index(std::ssize(counts), [&](Offset i) { allotment.first[i] = all[input_numbers[i]]; });
  return allotment;
}

}  // namespace weakform
