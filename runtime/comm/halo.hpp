#pragma once

#include <map>
#include <string_view>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/device/array.hpp>

namespace weakform {

/// What WEAKFORM_EXCHANGE says, or else `overlapped`, until it is set. All ranks must have the same.
Exchange current_exchange();
void set_exchange(Exchange how);
std::string_view name_of(Exchange how);
/// An unknown name is a BackendError that lists the known.
Exchange exchange_named(std::string_view name);

/// How an array is spread over the ranks. Each has the entries that it owns, followed by ghosts: copies of
/// entries that others own. An entry is `width` doubles. Making a Halo and moving values are collective.
class Halo {
 public:
  Halo(const Ranks& ranks, Index owned, std::vector<Remote> ghosts = {});

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] Index owned() const { return owned_; }
  [[nodiscard]] std::span<const Remote> ghosts() const { return ghosts_; }
  /// The owned entries of which others have ghosts, ascending.
  [[nodiscard]] std::span<const Index> shared() const { return shared_; }
  /// Where the doubles of those are in an array.
  [[nodiscard]] const Array<Index>& shared_values(int width) const;

  /// How many entries all ranks own.
  [[nodiscard]] Offset total() const { return starts_.back(); }
  /// The number of an entry, owned or ghost, when the ranks' owned entries are put end to end.
  [[nodiscard]] Offset global(Index entry) const {
    if (entry < owned_) return starts_[ranks_.rank()] + entry;
    return starts_[ghosts_[entry - owned_].rank] + ghosts_[entry - owned_].index;
  }

  /// Values on their way to the ghosts.
  class Transfer {
   public:
    /// Waits for the ghosts' values, which are valid for as long as this lives.
    std::span<const double> finish();

   private:
    friend Halo;
    std::shared_ptr<Channel> channel_;
    bool under_way_ = false;
  };

  /// `pack` sets the values of the `shared` entries, one after another.
  [[nodiscard]] Transfer start(int width, const std::function<void(std::span<double>)>& pack) const;
  /// From an array, of which only the owned entries are read.
  [[nodiscard]] Transfer start(std::span<const double> values, int width) const;
  /// Gives the ghosts of an array their owners' values.
  void update(std::span<double> values, int width = 1) const;
  /// Adds the ghosts' values to their owners'.
  void add_to_owners(std::span<double> values, int width = 1) const;

 private:
  /// One that no Transfer is using.
  [[nodiscard]] std::shared_ptr<Channel> channel(int width, Exchange how) const;

  Ranks ranks_;
  Index owned_;
  std::vector<Remote> ghosts_;
  std::vector<Offset> starts_{0};
  std::vector<Index> shared_;
  /// Where each ghost is among its owner's `shared_`.
  std::vector<Remote> sources_;
  mutable std::map<int, Array<Index>> shared_values_;
  mutable std::map<std::pair<int, bool>, std::vector<std::shared_ptr<Channel>>> channels_;
};

}  // namespace weakform
