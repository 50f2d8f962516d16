#include <weakform/runtime/modes/eigen/clusters.hpp>

#include <numbers>
#include <numeric>

namespace weakform::modes {
namespace {

/// By one key of their centres, and each run that is equal in that up to its blur, by another.
template <class First, class Second>
void sort_with_ties(std::vector<Cluster>& clusters, First first, Second second) {
  std::ranges::sort(clusters, {}, [&](const Cluster& c) { return first(c.centre); });
  const auto differ = [&](const Cluster& low, const Cluster& high) {
    return first(high.centre) - first(low.centre) > low.blur + high.blur;
  };
  for (auto run = clusters.begin(); run != clusters.end();) {
    const auto last = std::adjacent_find(run, clusters.end(), differ);
    const auto end = last == clusters.end() ? last : last + 1;
    std::ranges::sort(run, end, {}, [&](const Cluster& c) { return second(c.centre); });
    run = end;
  }
}

}  // namespace

std::vector<Cluster> clusters_by_distance(const RitzPairs& pairs, Complex target, Complex shift,
                                          double accuracy) {
  std::vector<Index> order(pairs.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index j) { return pairs.values[j].value.real(); });
  const double fraction = std::max(1e-10, pairs.definite ? accuracy * accuracy : 10 * accuracy);
  std::vector<Cluster> clusters;
  for (const Index j : order) {
    const auto& [value, noise, error] = pairs.values[j];
    const double blur = noise + fraction * std::abs(value - shift);
    const auto found = std::ranges::find_if(clusters, [&](const Cluster& c) {
      return std::abs(c.centre - pairs.values[j].value) <= c.blur + blur;
    });
    Cluster& cluster = found != clusters.end() ? *found : clusters.emplace_back(Cluster{value, 0, {}});
    cluster.members.push_back(j);
    cluster.centre += (value - cluster.centre) / static_cast<double>(cluster.members.size());
    cluster.blur = std::max(cluster.blur, blur);
  }
  // The second key tells opposites apart, and conjugates.
  sort_with_ties(
      clusters, [&](Complex z) { return std::abs(z - target); },
      [](Complex z) { return -z.real() - z.imag() / std::numbers::pi; });
  return clusters;
}

std::span<const Cluster> holding(std::span<const Cluster> clusters, int n) {
  std::size_t count = 0;
  for (Offset members = 0; members < n && count < clusters.size(); ++count)
    members += std::ssize(clusters[count].members);
  return clusters.first(count);
}

void sort_ascending(std::vector<Cluster>& clusters) {
  sort_with_ties(clusters, [](Complex z) { return z.real(); }, [](Complex z) { return z.imag(); });
}

}  // namespace weakform::modes
