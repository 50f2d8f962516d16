// Takes many items to the ranks that are chosen for them, with one copy on each side.
#pragma once

#include <numeric>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/device/pages.hpp>

namespace weakform {

/// Collective. Rows of `width` values, which lie end to end and rank by rank, both as sent and as received.
template <class T>
Unset<T> exchange_rows(const Ranks& ranks, Unset<T> outgoing, std::span<const std::int64_t> sent,
                       std::span<const std::int64_t> received, int width = 1) {
  if (!ranks.distributed()) return outgoing;
  Unset<T> incoming(std::reduce(received.begin(), received.end()) * width);
  ranks.job().deliver(outgoing.data(), sent, incoming.data(), received, static_cast<int>(width * sizeof(T)));
  return incoming;
}

/// A rank for each of this rank's items. Items arrive rank by rank, and those of one rank in their order.
/// Making one is collective, and so is each way of sending.
class Routes {
 public:
  template <class RankOf>
  Routes(const Ranks& ranks, Offset count, RankOf rank_of)
      : ranks_(ranks), rank_of_(count), sent_(ranks.size()) {
    for (Offset item = 0; item < count; ++item) ++sent_[rank_of_[item] = rank_of(item)];
    received_ = ranks.distributed() ? ranks.job().counts_to_expect(sent_) : sent_;
  }

  /// How many items come from each rank.
  [[nodiscard]] std::span<const std::int64_t> received() const { return received_; }

  /// The rows that arrive here, when `fill(item, row)` sets the `width` values of each that leaves.
  template <class T, class Fill>
  [[nodiscard]] Unset<T> send_rows(int width, Fill fill) const {
    Unset<T> outgoing(rank_of_.size() * width);
    for_each_place([&](Offset item, Offset place) { fill(item, &outgoing[place * width]); });
    return exchange_rows(ranks_, std::move(outgoing), sent_, received_, width);
  }

  /// The same for the one value `value_of(item)`.
  template <class ValueOf>
  [[nodiscard]] auto send(ValueOf value_of) const {
    using T = std::invoke_result_t<ValueOf, Offset>;
    return send_rows<T>(1, [&](Offset item, T* value) { *value = value_of(item); });
  }

  /// Takes a row for each item that arrived here back to its sender, which gets them in its items' order.
  template <class T>
  [[nodiscard]] Unset<T> answer(Unset<T> rows, int width = 1) const {
    const Unset<T> returned = exchange_rows(ranks_, std::move(rows), received_, sent_, width);
    Unset<T> answers(returned.size());
    for_each_place([&](Offset item, Offset place) {
      for (int k = 0; k < width; ++k) answers[item * width + k] = returned[place * width + k];
    });
    return answers;
  }

 private:
  /// Calls `visit` with each item, and with its place among those that leave.
  template <class Visit>
  void for_each_place(Visit visit) const {
    std::vector<Offset> next(sent_.size());
    std::exclusive_scan(sent_.begin(), sent_.end(), next.begin(), Offset{0});
    for (Offset item = 0; item < std::ssize(rank_of_); ++item) visit(item, next[rank_of_[item]]++);
  }

  Ranks ranks_;
  Unset<int> rank_of_;
  std::vector<std::int64_t> sent_, received_;
};

}  // namespace weakform
