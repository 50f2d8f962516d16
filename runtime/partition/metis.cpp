// The cuts of a graph that METIS finds.
#include <weakform/core/error.hpp>
#include <weakform/runtime/partition/cut.hpp>

#if WEAKFORM_HAS_METIS
#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <weakform/runtime/mesh/metis_lock.hpp>

namespace weakform {
namespace {

/// METIS takes whole weights, and sums them in 32 bits. So they are scaled until the lightest has a few
/// bits, or until the sum is as large as is safe; then all that are too light to count weigh 1.
std::vector<idx_t> whole_weights(std::span<const WeightedGraph::Link> links) {
  constexpr double lightest_at_most = 16;
  constexpr double sum_at_most = 1 << 29;
  const double heaviest = std::ranges::max(links, {}, &WeightedGraph::Link::weight).weight;
  std::vector<idx_t> weights(links.size(), 1);
  if (heaviest == 0) return weights;
  double lightest = 1;
  double sum = 0;
  for (const auto& link : links) {
    if (link.weight > 0) lightest = std::min(lightest, link.weight / heaviest);
    sum += link.weight / heaviest;
  }
  const double scale = std::min(lightest_at_most / lightest, sum_at_most / sum);
  for (std::size_t i = 0; i < links.size(); ++i)
    weights[i] = std::max<idx_t>(1, std::lround(links[i].weight / heaviest * scale));
  return weights;
}

std::vector<int> run(decltype(METIS_PartGraphKway)* method, const WeightedGraph& graph, idx_t parts,
                     real_t* shares, idx_t tries) {
  if (graph.links().size() > std::size_t{1} << 30)
    throw MeshError("a graph of ", graph.size(), " cells is too large for METIS's 32-bit indices.");
  idx_t size = graph.size();
  std::vector<idx_t> starts{0};
  std::vector<idx_t> neighbours;
  for (Index vertex = 0; vertex < size; ++vertex) starts.push_back(starts.back() + std::ssize(graph[vertex]));
  for (const auto& link : graph.links()) neighbours.push_back(link.vertex);
  std::vector<idx_t> weights = whole_weights(graph.links());

  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_NCUTS] = tries;
  // The imbalance allowed, in thousandths. METIS may pass it by a little.
  options[METIS_OPTION_UFACTOR] = parts > 2 ? 25 : 5;
  idx_t constraints = 1;
  idx_t cut = 0;
  std::vector<idx_t> part(size);
  const std::scoped_lock lock(metis_lock);
  const int status = method(&size, &constraints, starts.data(), neighbours.data(), nullptr, nullptr,
                            weights.data(), &parts, shares, nullptr, options.data(), &cut, part.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) internal_error(concat("METIS returned ", status));
  return {part.begin(), part.end()};
}

}  // namespace

bool has_metis() { return true; }

std::vector<int> metis_k_way(const WeightedGraph& graph, int parts) {
  return run(METIS_PartGraphKway, graph, parts, nullptr, 1);
}

std::vector<int> metis_bisection(const WeightedGraph& graph, Index first_size) {
  const real_t share = static_cast<real_t>(first_size) / static_cast<real_t>(graph.size());
  std::array<real_t, 2> shares{share, 1 - share};
  // Small graphs are quick to cut again, and one bad cut of them costs most.
  return run(METIS_PartGraphRecursive, graph, 2, shares.data(), graph.size() < 20'000 ? 3 : 1);
}

}  // namespace weakform

#else

namespace weakform {

bool has_metis() { return false; }

std::vector<int> metis_k_way(const WeightedGraph& /*graph*/, int /*parts*/) {
  internal_error("a cut was asked of METIS in a build without it");
}

std::vector<int> metis_bisection(const WeightedGraph& graph, Index /*first_size*/) {
  return metis_k_way(graph, 2);
}

}  // namespace weakform

#endif
