// Loops, running sums and a counting sort on all threads, with results that do not depend on their number.
#pragma once

#include <array>
#include <numeric>
#include <utility>

#include <weakform/runtime/device/array.hpp>
#include <weakform/runtime/device/pages.hpp>

namespace weakform {

/// Loops shorter than this are not worth waking threads for.
inline constexpr Index worth_threads = 10'000;

/// Calls `visit(i)` for each i below `count`. Each thread takes one run of them.
template <class Visit>
void for_each_index(Offset count, Visit visit) {
#pragma omp parallel for schedule(static) if (count > worth_threads)
  for (Offset i = 0; i < count; ++i) visit(i);
}

/// So many copies of `value`, whose pages are spread over the threads.
template <class T>
Unset<T> filled(Offset count, T value) {
  Unset<T> values(count);
  for_each_index(count, [&](Offset i) { values[i] = value; });
  return values;
}

/// The sums of `size_of(i)` over the i below each number up to `count`.
template <class SizeOf>
class RunningSum {
 public:
  RunningSum(Offset count, SizeOf size_of)
      : count_(count), size_of_(size_of), before_((count + chunk - 1) / chunk + 1) {
#pragma omp parallel for schedule(static) if (count > worth_threads)
    for (Offset first = 0; first < count; first += chunk) {
      Offset sum = 0;
      for (Offset i = first; i < std::min(count, first + chunk); ++i) sum += size_of(i);
      before_[first / chunk + 1] = sum;
    }
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  [[nodiscard]] Offset total() const { return before_.back(); }

  /// Calls `visit(i, sum before i)`, which may change `size_of(i)` but no other size.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma omp parallel for schedule(static) if (count_ > worth_threads)
    for (Offset first = 0; first < count_; first += chunk)
      for (Offset i = first, sum = before_[first / chunk]; i < std::min(count_, first + chunk); ++i) {
        const Offset size = size_of_(i);
        visit(i, sum);
        sum += size;
      }
  }

 private:
  static constexpr Offset chunk = 2048;
  Offset count_;
  SizeOf size_of_;
  std::vector<Offset> before_;
};

/// The i below `count` for which `holds(i)`, ascending.
template <class Predicate>
Unset<Index> indices_where(Index count, Predicate holds) {
  const RunningSum places(count, [&](Index i) { return holds(i) ? 1 : 0; });
  Unset<Index> indices(places.total());
  places.for_each([&](Index i, Offset place) {
    if (holds(i)) indices[place] = i;
  });
  return indices;
}

/// Lists of items, stored end to end.
struct Groups {
  Unset<Index> starts;
  Unset<Index> items;

  [[nodiscard]] Index size() const { return static_cast<Index>(starts.size()) - 1; }
  std::span<const Index> operator[](Index group) const {
    return {items.data() + starts[group], items.data() + starts[group + 1]};
  }
};

/// How many threads the next parallel loop will have.
int threads_at_hand();

/// Puts each item below `num_items` in the groups `group_of(item, k)` for k below `groups_per_item`.
/// The items of a group ascend. What is listed for each is `label_of(item, k)`.
template <class GroupOf, class LabelOf>
Groups group_items(Index num_items, int groups_per_item, Index num_groups, GroupOf group_of,
                   LabelOf label_of) {
  // Each thread counts a run of the items in a tally of its own. All tallies are no larger than a few
  // results.
  const Offset total = Offset{num_items} * groups_per_item, width = num_groups + Offset{1};
  const Offset runs = total > worth_threads ? std::clamp<Offset>(4 * total / width, 1, threads_at_hand()) : 1;
  Unset<Index> tallies = filled<Index>(runs * width, 0);
  const auto each_member = [&](auto visit) {
#pragma omp parallel for schedule(static) \
    firstprivate(group_of, label_of, visit, groups_per_item) if (runs > 1)
    for (Offset run = 0; run < runs; ++run) {
      Index* const tally = &tallies[run * width];
      const auto last = static_cast<Index>(num_items * (run + 1) / runs);
      for (auto item = static_cast<Index>(num_items * run / runs); item < last; ++item)
        for (int k = 0; k < groups_per_item; ++k) visit(tally[group_of(item, k)], label_of(item, k));
    }
  };
  each_member([](Index& count, Index) { ++count; });

  Groups groups{Unset<Index>(width), Unset<Index>(total)};
  RunningSum(width, [&](Offset group) {
    Offset size = 0;
    for (Offset run = 0; run < runs; ++run) size += tallies[run * width + group];
    return size;
  }).for_each([&](Offset group, Index next) {
    groups.starts[group] = next;
    for (Offset run = 0; run < runs; ++run) next += std::exchange(tallies[run * width + group], next);
  });
  each_member([items = groups.items.data()](Index& next, Index item) { items[next++] = item; });
  return groups;
}

template <class GroupOf>
Groups group_items(Index num_items, int groups_per_item, Index num_groups, GroupOf group_of) {
  return group_items(num_items, groups_per_item, num_groups, group_of, [](Index item, int) { return item; });
}

/// The lowest i below `count` for which `holds(i)`, or `count`.
template <class Predicate>
Offset first_where(Offset count, Predicate holds) {
  Offset first = count;
#pragma omp parallel for reduction(min : first) firstprivate(holds) if (count > worth_threads)
  for (Offset i = 0; i < count; ++i)
    if (i < first && holds(i)) first = i;
  return first;
}

/// A few numbers in ascending order, found without a branch.
template <std::size_t n>
std::array<Index, n> ascending(std::array<Index, n> numbers) {
  for (std::size_t i = 1; i < n; ++i)
    for (std::size_t j = i; j > 0; --j) {
      const Index low = std::min(numbers[j - 1], numbers[j]);
      numbers[j] = std::max(numbers[j - 1], numbers[j]);
      numbers[j - 1] = low;
    }
  return numbers;
}

}  // namespace weakform
