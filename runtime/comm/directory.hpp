// Finds what other ranks know of a node or a cell by its input number, without any rank holding it all.
#pragma once

#include <algorithm>

#include <weakform/runtime/comm/compact.hpp>
#include <weakform/runtime/comm/routes.hpp>

namespace weakform {

/// A value under a key.
template <class T>
struct Posting {
  std::int64_t key;
  T value;
};

/// A list of values for each key that was asked for.
template <class T>
struct Found {
  Unset<std::size_t> starts;
  std::vector<T> values;

  std::span<const T> operator[](std::size_t i) const {
    return std::span(values).subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

/// The postings under each of the `wanted` keys, all in this process. Keys are best if they lie close
/// together.
template <class T>
class PostingIndex {
 public:
  PostingIndex(const Unset<Posting<T>>& postings, Unset<std::int64_t> wanted) : values_(postings.size()) {
    const std::size_t first_posted = wanted.size();
    wanted.reserve(first_posted + postings.size());
    for (const Posting<T>& posting : postings) wanted.push_back(posting.key);
    Compacted keys = compact(wanted);
    key_of_ = std::move(keys.places);
    starts_.assign(keys.distinct.size() + 1, 0);
    for (std::size_t i = 0; i < postings.size(); ++i) ++starts_[key_of_[first_posted + i]];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t i = postings.size(); i-- > 0;)
      values_[--starts_[key_of_[first_posted + i]]] = postings[i].value;
  }

  std::span<const T> operator[](std::size_t i) const {
    return {values_.data() + starts_[key_of_[i]], values_.data() + starts_[key_of_[i] + 1]};
  }

 private:
  Unset<Index> key_of_, starts_;
  Unset<T> values_;
};

/// Collective. All that any rank posts under each of the `wanted` keys: rank by rank, and in the order
/// posted.
template <class T>
Found<T> look_up(const Ranks& ranks, const std::vector<Posting<T>>& posted,
                 std::span<const std::int64_t> wanted) {
  // Keys are dealt out to the ranks in turn, and each counts its own from 0.
  const std::size_t size = ranks.size();
  const auto home_of = [size](std::uint64_t key) { return static_cast<int>(key % size); };
  const auto at_home = [size](std::uint64_t key) { return static_cast<std::int64_t>(key / size); };
  const Routes posting(ranks, std::ssize(posted), [&](Offset i) { return home_of(posted[i].key); });
  const Unset<Posting<T>> held =
      posting.send([&](Offset i) { return Posting<T>{at_home(posted[i].key), posted[i].value}; });
  const Routes asking(ranks, std::ssize(wanted), [&](Offset i) { return home_of(wanted[i]); });
  const PostingIndex<T> matches(held, asking.send([&](Offset i) { return at_home(wanted[i]); }));

  Unset<Index> counts(std::reduce(asking.received().begin(), asking.received().end()));
  std::vector<std::int64_t> sent(size), received(size);
  Unset<T> answers;
  answers.reserve(counts.size());
  for (std::size_t rank = 0, question = 0; rank < size; ++rank)
    for (std::int64_t n = asking.received()[rank]; n > 0; --n, ++question) {
      for (const T& value : matches[question]) answers.push_back(value);
      sent[rank] += counts[question] = static_cast<Index>(matches[question].size());
    }
  counts = asking.answer(std::move(counts));
  for (std::size_t i = 0; i < wanted.size(); ++i) received[home_of(wanted[i])] += counts[i];
  answers = exchange_rows(ranks, std::move(answers), sent, received);

  Found<T> found{Unset<std::size_t>(wanted.size() + 1), {}};
  found.values.reserve(answers.size());
  std::vector<std::int64_t> next(size);
  std::exclusive_scan(received.begin(), received.end(), next.begin(), std::int64_t{0});
  found.starts[0] = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    for (Index n = counts[i]; n > 0; --n) found.values.push_back(answers[next[home_of(wanted[i])]++]);
    found.starts[i + 1] = found.values.size();
  }
  return found;
}

}  // namespace weakform
