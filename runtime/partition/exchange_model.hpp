// How long a halo exchange takes, predicted from a table of bandwidths. See docs/partitions.md.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace weakform {

enum class ExchangeModel : std::uint8_t {
  postal,    ///< tau + s / BW(1): every rank has the bandwidth to itself
  max_rate,  ///< tau + N s / min(N BW(1), the greatest BW): the N ranks of a node share it to the end
  staircase  ///< ranks that have finished leave their share to the others
};
inline constexpr std::array all_exchange_models{ExchangeModel::postal, ExchangeModel::max_rate,
                                                ExchangeModel::staircase};

std::string_view name_of(ExchangeModel model);

/// How messages travel within a node, or into it.
class Route {
 public:
  /// `bandwidth[n]` is the total, in bytes per second, when n ranks of a node receive at once. It must have
  /// n = 1. Numbers that make no sense are an Error.
  Route(double latency, std::map<int, double> bandwidth);

  /// Tau, in seconds.
  [[nodiscard]] double latency() const { return latency_; }
  /// BW(n). It is linear between the table's entries, and constant after the last.
  [[nodiscard]] double bandwidth(int ranks) const;
  [[nodiscard]] double greatest_bandwidth() const;
  [[nodiscard]] const std::map<int, double>& table() const { return bandwidth_; }

 private:
  double latency_;
  std::map<int, double> bandwidth_;
};

/// A route may be missing if no message takes it.
struct Network {
  std::optional<Route> within_nodes;
  std::optional<Route> between_nodes;
};

struct Message {
  int from, to;
  double bytes;
};

/// Messages that are all sent at once.
struct ExchangePattern {
  std::vector<int> node_of_rank;
  std::vector<Message> messages;
};

/// The seconds that each rank takes: its time within its node, plus its time with other nodes.
std::vector<double> exchange_seconds(ExchangeModel model, const ExchangePattern& pattern,
                                     const Network& network);

/// The work that is done between two exchanges.
struct Workload {
  /// On average, for the pattern's own mesh.
  double cells_per_rank;
  /// The most cells on a rank, over the average.
  double imbalance;
  double seconds_per_cell;
  /// Of the cells. Halos grow as the cells to the power (dimension - 1) / dimension.
  int dimension;
};

struct Forecast {
  /// Of the slowest rank.
  double seconds;
  /// The average rank's work, over the slowest's work and the exchange, with no overlap.
  double efficiency;
  /// The fewest cells per rank that reach the efficiency asked for, if the mesh were made finer or coarser.
  /// None do if the imbalance alone costs more.
  std::optional<double> fewest_cells_per_rank;
};

Forecast forecast(ExchangeModel model, const ExchangePattern& pattern, const Network& network,
                  const Workload& work, double efficiency = 0.8);

}  // namespace weakform
