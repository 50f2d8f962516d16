#include <weakform/bench/exchange.hpp>

#include <chrono>
#include <cmath>

#include <weakform/runtime/space/ghosts.hpp>

namespace weakform::bench {
namespace {

/// A sample repeats its work for about this long, so that the ranks' starting together hardly matters.
constexpr double sample_seconds = 2e-3;
constexpr int fewest_rounds = 5, most_rounds = 200;

/// Work in one kind of exchange.
struct Trial {
  Exchange how;
  std::function<void()> work;
  int repeats = 1;
};

double sample(const Ranks& ranks, const Trial& trial) {
  struct Restore {
    Exchange before = current_exchange();
    ~Restore() { set_exchange(before); }
  } const restore;
  set_exchange(trial.how);
  ranks.barrier();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < trial.repeats; ++i) trial.work();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return ranks.max(taken.count()) / trial.repeats;
}

/// The trials take turns, each round in another order, so that a machine's drift falls on all alike.
template <std::size_t n>
std::vector<std::array<double, n>> take_rounds(const Ranks& ranks, std::array<Trial, n> trials,
                                               double budget) {
  for (Trial& trial : trials) {
    sample(ranks, trial);  // Opens its channels.
    const double once = std::min(sample(ranks, trial), sample(ranks, trial));
    trial.repeats = static_cast<int>(std::clamp(sample_seconds / once, 1.0, 1000.0));
  }
  std::vector<std::array<double, n>> rounds;
  for (double spent = 0; rounds.size() < fewest_rounds || (rounds.size() < most_rounds && spent < budget);) {
    std::array<double, n>& round = rounds.emplace_back();
    for (std::size_t turn = 0; turn < n; ++turn) {
      const std::size_t i = (turn + rounds.size()) % n;
      round[i] = sample(ranks, trials[i]);
      spent += round[i] * trials[i].repeats;
    }
  }
  return rounds;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

template <class Rounds, class Figure>
Estimate estimate(const Rounds& rounds, Figure figure) {
  std::vector<double> values;
  for (const auto& round : rounds) values.push_back(figure(round));
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  // For normal noise, sigma is 1.4826 median deviations, and a median's error is 1.2533 sigma / sqrt n.
  return {middle, 1.4826 * 1.2533 * median(values) / std::sqrt(static_cast<double>(values.size()))};
}

Overlap compare(const Ranks& ranks, const std::function<void()>& work,
                const std::function<void()>& exchange) {
  using enum Exchange;
  const std::array<Trial, 4> trials{
      {{blocking, work}, {overlapped, work}, {one_sided, work}, {blocking, exchange}}};
  return overlap_of(take_rounds(ranks, trials, 1.0));
}

/// The seconds in which each rank that has a `source` gets so many bytes from it, packing included.
double time_messages(const Ranks& ranks, std::optional<int> source, int bytes) {
  const Index count = bytes / static_cast<int>(sizeof(double));
  std::vector<Remote> ghosts;
  for (Index i = 0; source && i < count; ++i) ghosts.push_back({*source, i});
  const Halo halo(ranks, count, std::move(ghosts));
  const std::vector<double> values(count, 1.0);
  const Trial trial{Exchange::blocking, [&] { halo.start(values, 1).finish(); }};
  return estimate(take_rounds(ranks, std::array{trial}, 0.1), [](const auto& round) { return round[0]; })
      .value;
}

/// `source_among(n)` is the rank that this one receives from, if it does, when n ranks of a node do.
template <class SourceAmong>
Route measure_route(const Ranks& ranks, int most, SourceAmong source_among) {
  // Two ranks that only sent, or only received, would not wait for each other.
  const double latency = time_messages(ranks, source_among(std::min(most, 2)), sizeof(double));
  std::map<int, double> bandwidth;
  for (int n = 1; !bandwidth.contains(most); n = std::min(2 * n, most)) {
    const double seconds = time_messages(ranks, source_among(n), probe_bytes);
    // On a busy machine, a long message can seem to be no slower than a short one.
    bandwidth[n] = static_cast<double>(n) * probe_bytes / std::max(seconds - latency, seconds / 10);
  }
  return {latency, std::move(bandwidth)};
}

/// The ghosts that this rank's rows read.
std::vector<Remote> ghosts_read_by(const Matrix& A) {
  const DofMap& trial = A.trial_space().dofmap();
  const Index entries = A.sparsity().row_starts.read()[A.test_space().dofmap().count.owned];
  std::vector<bool> is_read(trial.count.local());
  for (const Index column : A.sparsity().columns.read().first(entries)) is_read[column] = true;
  std::vector<Remote> ghosts;
  for (Index ghost = 0; ghost < trial.count.ghosts; ++ghost)
    if (is_read[trial.count.owned + ghost]) ghosts.push_back(trial.halo->ghosts()[ghost]);
  return ghosts;
}

ExchangePattern pattern_of(const Halo& halo, int width) {
  const Ranks& ranks = halo.ranks();
  std::map<int, double> bytes_from;
  for (const Remote& ghost : halo.ghosts())
    bytes_from[ghost.rank] += static_cast<double>(width * sizeof(double));
  std::vector<std::vector<Message>> parcels(ranks.size());
  for (const auto& [from, bytes] : bytes_from) parcels[0].push_back({from, ranks.rank(), bytes});
  std::vector<Message> all;
  for (const std::vector<Message>& parcel : ranks.deliver(std::move(parcels)))
    all.insert(all.end(), parcel.begin(), parcel.end());
  return {{ranks.nodes().begin(), ranks.nodes().end()}, ranks.broadcast(std::move(all))};
}

}  // namespace

Network measure_network() {
  const Ranks ranks = Ranks::current();
  std::vector<std::vector<int>> nodes(std::ranges::max(ranks.nodes()) + 1);
  for (int rank = 0; rank < ranks.size(); ++rank) nodes[ranks.nodes()[rank]].push_back(rank);
  std::ranges::stable_sort(nodes, std::greater{}, &std::vector<int>::size);
  const auto place_in = [&](const std::vector<int>& node) {
    return std::ranges::find(node, ranks.rank()) - node.begin();
  };

  Network network;
  if (nodes[0].size() > 1)
    network.within_nodes = measure_route(ranks, static_cast<int>(nodes[0].size()), [&](int n) {
      const auto place = place_in(nodes[0]);
      return place < n ? std::optional(nodes[0][(place + 1) % std::max(n, 2)]) : std::nullopt;
    });
  if (nodes.size() > 1)
    network.between_nodes = measure_route(ranks, static_cast<int>(nodes[1].size()), [&](int n) {
      for (const int side : {0, 1})
        if (const auto place = place_in(nodes[side]); place < n) return std::optional(nodes[1 - side][place]);
      return std::optional<int>();
    });
  return network;
}

Overlap overlap_of(std::span<const Round> rounds) {
  const auto seconds = [&](int i) {
    return estimate(rounds, [i](const Round& round) { return round[i]; }).value;
  };
  const double communication = seconds(3);
  const auto fraction = [&](int i) {
    return estimate(rounds, [&](const Round& round) { return (round[0] - round[i]) / communication; });
  };
  return {{seconds(0), seconds(1), seconds(2)}, communication, {fraction(1), fraction(2)}};
}

Overlap time_assembly(const Form& form, const std::function<void()>& assemble) {
  const CompiledForm compiled = compile(form);
  std::vector<Function> coefficients;
  for (const CompiledIntegral& integral : compiled.integrals)
    coefficients.insert(coefficients.end(), integral.kernel.coefficients.begin(),
                        integral.kernel.coefficients.end());
  Overlap overlap = compare(compiled.mesh.ranks(), assemble, [&] {
    GhostUpdate ghosts;
    for (const Function& coefficient : coefficients) ghosts.start(coefficient);
    ghosts.finish();
  });
  if (coefficients.empty()) {
    overlap.communication = 0;
    overlap.fractions.fill({std::nan(""), std::nan("")});
  }
  return overlap;
}

ProductTimes time_product(const Matrix& A) {
  const Ranks& ranks = A.test_space().mesh().ranks();
  const DofMap &test = A.test_space().dofmap(), &trial = A.trial_space().dofmap();
  const Halo halo(ranks, trial.count.owned, ghosts_read_by(A));
  const std::vector<double> x(trial.owned_size(), 1.0);
  std::vector<double> y(test.owned_size());
  const Overlap overlap =
      compare(ranks, [&] { A.multiply_add(0.5, x, y); }, [&] { halo.start(x, trial.block_size).finish(); });

  const double blocks = A.sparsity().row_starts.read()[test.count.owned];
  const double entries = ranks.max(blocks) * test.block_size * trial.block_size;
  const double blocking = overlap.seconds[0];
  const double work = std::max(blocking - overlap.communication, blocking / 10);
  return {overlap, pattern_of(halo, trial.block_size), work / entries};
}

}  // namespace weakform::bench
