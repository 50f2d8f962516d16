// Finds what other ranks know of a node or a cell by its input number, without any rank holding it all.
#pragma once

#include <algorithm>

#include <weakform/runtime/comm/ranks.hpp>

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
  std::vector<std::size_t> starts{0};
  std::vector<T> values;

  std::span<const T> operator[](std::size_t i) const {
    return std::span(values).subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

/// Collective. All that any rank posts under each of the `wanted` keys: rank by rank, and in the order
/// posted.
template <class T>
Found<T> look_up(const Ranks& ranks, const std::vector<Posting<T>>& posted,
                 std::span<const std::int64_t> wanted) {
  const std::size_t size = ranks.size();
  const auto home_of = [size](std::int64_t key) { return static_cast<std::uint64_t>(key) % size; };

  std::vector<std::vector<Posting<T>>> postings(size);
  for (const Posting<T>& posting : posted) postings[home_of(posting.key)].push_back(posting);
  std::vector<Posting<T>> held;
  for (const auto& from : ranks.deliver(std::move(postings)))
    held.insert(held.end(), from.begin(), from.end());
  std::ranges::stable_sort(held, {}, &Posting<T>::key);

  std::vector<std::vector<std::int64_t>> questions(size);
  for (const std::int64_t key : wanted) questions[home_of(key)].push_back(key);
  questions = ranks.deliver(std::move(questions));

  std::vector<std::vector<T>> answers(size);
  for (std::size_t rank = 0; rank < size; ++rank)
    for (std::int64_t& question : questions[rank]) {
      const auto matches = std::ranges::equal_range(held, question, {}, &Posting<T>::key);
      for (const Posting<T>& match : matches) answers[rank].push_back(match.value);
      question = std::ssize(matches);
    }
  const auto counts = ranks.deliver(std::move(questions));
  answers = ranks.deliver(std::move(answers));

  Found<T> found;
  std::vector<std::size_t> next_count(size), next_answer(size);
  for (const std::int64_t key : wanted) {
    const std::size_t home = home_of(key);
    for (std::int64_t n = counts[home][next_count[home]++]; n > 0; --n)
      found.values.push_back(answers[home][next_answer[home]++]);
    found.starts.push_back(found.values.size());
  }
  return found;
}

}  // namespace weakform
