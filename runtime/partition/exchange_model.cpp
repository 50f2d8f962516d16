#include <weakform/runtime/partition/exchange_model.hpp>

#include <algorithm>
#include <cmath>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

bool is_positive(double x) { return std::isfinite(x) && x > 0; }

/// When each of a node's ranks has all its bytes, leaving out the latency. The bytes ascend.
std::vector<double> receiving_seconds(ExchangeModel model, std::span<const double> bytes,
                                      const Route& route) {
  const auto n = static_cast<int>(bytes.size());
  const double alone = route.bandwidth(1);
  const double together = std::min(n * alone, route.greatest_bandwidth());
  std::vector<double> seconds(n);
  for (int i = 0; i < n; ++i) switch (model) {
      case ExchangeModel::postal: seconds[i] = bytes[i] / alone; break;
      case ExchangeModel::max_rate: seconds[i] = n * bytes[i] / together; break;
      case ExchangeModel::staircase: {
        const double step = bytes[i] - (i > 0 ? bytes[i - 1] : 0);
        seconds[i] = (i > 0 ? seconds[i - 1] : 0) + (n - i) * step / route.bandwidth(n - i);
      }
    }
  return seconds;
}

/// A rank's time, in the part that is the same for messages of any size and the part that grows with them.
struct Time {
  double latency = 0;
  double transfer = 0;
};

/// Adds each rank's time for these messages, which all take this route.
void add_times(ExchangeModel model, std::span<const int> node_of_rank, std::span<const Message> messages,
               const Route& route, std::span<Time> times) {
  std::vector<double> received(times.size());
  for (const Message& message : messages) received[message.to] += message.bytes;
  std::map<int, std::vector<int>> receivers_on;
  for (int rank = 0; rank < std::ssize(times); ++rank)
    if (received[rank] > 0) receivers_on[node_of_rank[rank]].push_back(rank);

  std::vector<double> receiving(times.size());
  for (auto& [node, ranks] : receivers_on) {
    std::ranges::sort(ranks, {}, [&](int rank) { return received[rank]; });
    std::vector<double> bytes;
    for (const int rank : ranks) bytes.push_back(received[rank]);
    const std::vector<double> seconds = receiving_seconds(model, bytes, route);
    for (std::size_t i = 0; i < ranks.size(); ++i) receiving[ranks[i]] = seconds[i];
  }

  // A send is over when its receiver has finished.
  std::vector<double> busy = receiving;
  for (const Message& message : messages)
    busy[message.from] = std::max(busy[message.from], receiving[message.to]);
  for (std::size_t rank = 0; rank < times.size(); ++rank)
    if (busy[rank] > 0)
      times[rank] = {times[rank].latency + route.latency(), times[rank].transfer + busy[rank]};
}

std::vector<Time> times_of(ExchangeModel model, const ExchangePattern& pattern, const Network& network) {
  const std::vector<int>& node = pattern.node_of_rank;
  const auto is_rank = [&](int rank) { return 0 <= rank && rank < std::ssize(node); };
  std::vector<Message> within;
  std::vector<Message> between;
  for (const Message& message : pattern.messages) {
    if (!is_rank(message.from) || !is_rank(message.to) || !std::isfinite(message.bytes) || message.bytes < 0)
      throw Error("there can be no message of ", message.bytes, " bytes from rank ", message.from,
                  " to rank ", message.to, " among ", node.size(), " ranks.");
    if (message.bytes > 0) (node[message.from] == node[message.to] ? within : between).push_back(message);
  }

  std::vector<Time> times(node.size());
  const auto add = [&](std::span<const Message> messages, const std::optional<Route>& route,
                       std::string_view name, std::string_view where) {
    if (messages.empty()) return;
    if (!route)
      throw Error("this partition needs \"", name, "\" in the bandwidth table. Add it, or measure it with ",
                  "`weakform bench` on ", where, ".");
    add_times(model, node, messages, *route, times);
  };
  add(within, network.within_nodes, "within_nodes", "several ranks of a node");
  add(between, network.between_nodes, "between_nodes", "two nodes");
  return times;
}

}  // namespace

std::string_view name_of(ExchangeModel model) {
  constexpr std::array<std::string_view, 3> names{"postal", "max-rate", "staircase"};
  return names.at(static_cast<int>(model));
}

Route::Route(double latency, std::map<int, double> bandwidth)
    : latency_(latency), bandwidth_(std::move(bandwidth)) {
  if (!std::isfinite(latency) || latency < 0)
    throw Error("a latency must be a number of seconds that is not negative, not ", latency, ".");
  if (bandwidth_.empty() || bandwidth_.begin()->first != 1)
    throw Error("the bandwidths must start with that of 1 rank.");
  for (const auto& [ranks, rate] : bandwidth_)
    if (!is_positive(rate))
      throw Error("the bandwidth of ", ranks, " rank(s) must be a positive number of bytes per second, not ",
                  rate, ".");
}

double Route::bandwidth(int ranks) const {
  const auto above = bandwidth_.upper_bound(std::max(ranks, 1));
  const auto [low_ranks, low] = *std::prev(above);
  if (above == bandwidth_.end()) return low;
  return low + (above->second - low) * (ranks - low_ranks) / (above->first - low_ranks);
}

double Route::greatest_bandwidth() const {
  return std::ranges::max_element(bandwidth_, {}, [](const auto& entry) { return entry.second; })->second;
}

std::vector<double> exchange_seconds(ExchangeModel model, const ExchangePattern& pattern,
                                     const Network& network) {
  std::vector<double> seconds;
  for (const Time& time : times_of(model, pattern, network)) seconds.push_back(time.latency + time.transfer);
  return seconds;
}

Forecast forecast(ExchangeModel model, const ExchangePattern& pattern, const Network& network,
                  const Workload& work, double efficiency) {
  if (!is_positive(work.seconds_per_cell))
    throw Error("the work on a cell must take a positive number of seconds, not ", work.seconds_per_cell,
                ".");
  if (!is_positive(efficiency) || efficiency >= 1)
    throw Error("an efficiency must lie between 0 and 1, not ", efficiency, ".");
  const std::vector<Time> times = times_of(model, pattern, network);
  const auto seconds_at = [&](double cells) {
    const double growth = std::pow(cells / work.cells_per_rank, 1 - 1.0 / work.dimension);
    double slowest = 0;
    for (const Time& time : times) slowest = std::max(slowest, time.latency + growth * time.transfer);
    return slowest;
  };
  const auto efficiency_at = [&](double cells) {
    return 1 / (work.imbalance + seconds_at(cells) / (cells * work.seconds_per_cell));
  };

  Forecast result{seconds_at(work.cells_per_rank), efficiency_at(work.cells_per_rank), {}};
  // Efficiency rises with the cells, so bisection finds the first whole number of them that is enough.
  double too_few = 0;
  double enough = 0x1p52;
  if (efficiency_at(enough) < efficiency) return result;
  while (enough - too_few > 1) {
    const double middle = std::floor((too_few + enough) / 2);
    (efficiency_at(middle) < efficiency ? too_few : enough) = middle;
  }
  result.fewest_cells_per_rank = enough;
  return result;
}

}  // namespace weakform
