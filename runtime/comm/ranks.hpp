#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <weakform/runtime/comm/job.hpp>

namespace weakform {

/// The processes that share a mesh: those of an MPI job, or this one alone.
/// All but the first group of members are collective: every rank calls them, in the same order.
class Ranks {
 public:
  /// This process alone.
  Ranks() = default;
  /// The whole job. MPI is started only in a process that a launcher started with others.
  static Ranks world();
  /// The whole job if `world` has found one, and until then this process alone.
  static Ranks joined();
  /// Those over which a new mesh is spread: the whole job, unless an Alone lives.
  static Ranks current();

  [[nodiscard]] bool distributed() const { return job_ != nullptr; }
  [[nodiscard]] int rank() const { return job_ ? job_->rank : 0; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes().size()); }
  /// For each rank, the number of the machine that it runs on. They count from 0, as the ranks first show
  /// them.
  [[nodiscard]] std::span<const int> nodes() const;
  [[nodiscard]] bool first_on_node() const;
  /// Only if `distributed`.
  [[nodiscard]] Job& job() const { return *job_; }

  void reduce(std::span<double> values, Reduction how) const;
  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] bool any(bool holds) const { return max(holds ? 1 : 0) > 0; }
  void barrier() const { static_cast<void>(any(false)); }

  /// Each rank's value.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& mine) const {
    std::vector<T> all(size(), mine);
    if (job_) job_->gather(&mine, all.data(), sizeof(T));
    return all;
  }

  /// The vector or string that rank `from` has.
  template <class Sequence>
  [[nodiscard]] Sequence broadcast(Sequence values, int from = 0) const {
    if (!job_) return values;
    std::size_t count = values.size();
    job_->broadcast(&count, 1, sizeof(count), from);
    values.resize(count);
    job_->broadcast(values.data(), count, sizeof(values[0]), from);
    return values;
  }

  /// Hands `parcels[r]` to rank r, and gives what each rank handed to this one.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> deliver(std::vector<std::vector<T>> parcels) const {
    if (!job_) return parcels;
    std::vector<std::int64_t> sent;
    std::vector<T> outgoing;
    for (std::vector<T>& parcel : parcels) {
      sent.push_back(std::ssize(parcel));
      outgoing.insert(outgoing.end(), parcel.begin(), parcel.end());
      parcel = {};
    }
    const std::vector<std::int64_t> received = job_->counts_to_expect(sent);
    std::size_t total = 0;
    for (const std::int64_t count : received) total += count;
    std::vector<T> incoming(total);
    job_->deliver(outgoing.data(), sent, incoming.data(), received, sizeof(T));
    auto next = incoming.begin();
    for (int from = 0; from < size(); ++from) {
      parcels[from].assign(next, next + received[from]);
      next += received[from];
    }
    return parcels;
  }

  /// Runs `work`, which must not be collective. If it throws on one rank, it throws on all: an Error of the
  /// same kind, with the same message.
  void together(const std::function<void()>& work) const;

  /// Keeps an object whose destruction is collective until every rank has let go of it, since they may do so
  /// at different times.
  void keep(std::shared_ptr<const void> object) const;
  /// Destroys those that all have let go of.
  void release_unused() const;

 private:
  explicit Ranks(Job* job) : job_(job) {}
  Job* job_ = nullptr;
};

/// While one lives, each mesh that this thread makes belongs to this process alone.
class Alone {
 public:
  Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;
  ~Alone();
};

}  // namespace weakform
