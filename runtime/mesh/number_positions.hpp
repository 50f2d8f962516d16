#pragma once

#include <unordered_map>
#include <utility>

#include <weakform/runtime/device/pages.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// Where each of a file's numbers, which may have any gaps, stands in a list.
class NumberPositions {
 public:
  /// Numbers below `dense_limit` are kept in a table, and the others hashed.
  explicit NumberPositions(std::size_t dense_limit) : dense_limit_(dense_limit) {}

  /// Returns false if the number is taken.
  bool add(std::uint64_t number, Index position) {
    if (number >= dense_limit_) return sparse_.emplace(number, position).second;
    if (number >= dense_.size()) dense_.resize(number + 1, -1);
    return std::exchange(dense_[number], position) < 0;
  }

  /// -1 for a number that was never added.
  [[nodiscard]] Index find(std::uint64_t number) const {
    if (number < dense_.size()) return dense_[number];
    const auto found = sparse_.find(number);
    return found == sparse_.end() ? -1 : found->second;
  }

 private:
  std::size_t dense_limit_;
  Unset<Index> dense_;
  std::unordered_map<std::uint64_t, Index> sparse_;
};

}  // namespace weakform
