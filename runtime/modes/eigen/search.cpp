#include <weakform/runtime/modes/eigen/search.hpp>

#include <weakform/core/activity.hpp>

namespace weakform::modes {
namespace {

/// A look for what is left is this rough, and its distance is trusted to within the margin.
constexpr double rough_tolerance = 1e-5, rough_margin = 1e-2;
/// Where n cuts through a multiple eigenvalue, the other copies are found too, so that the choice among them
/// is always the same. But Maxwell's zero has thousands.
constexpr Offset most_copies = 12;

}  // namespace

Search::Search(ShiftedInverse& T, const SearchOptions& options, int n, Complex target)
    : T_(T),
      options_(options),
      n_(n),
      target_(target),
      subspace_(T),
      accuracy_(options.tolerance.value_or(T.is_direct() ? 1e-11 : 1e-8)) {}

Search::Start Search::next_start() {
  Start start{subspace_.irregular(++starts_), 0};
  T_.set_accuracy(accuracy_ / 10);
  const Columns& columns = subspace_.columns();
  Column x = start.vector / columns.norm(start.vector);
  for (int step = 0; step < 3; ++step) {
    x = subspace_.deflated(x);
    // So that no units overflow the squares.
    const double most = T_.pencil().ranks().max(x.size() > 0 ? x.cwiseAbs().maxCoeff() : 0);
    if (most == 0) return {start.vector, 0};
    x /= most;
    const double length = columns.norm(x);
    x /= length;
    start.size = most * length;
    if (step == 0) start.vector = x;
  }
  largest_ = std::max(largest_, start.size);
  return start;
}

int Search::basis_size(int count) const {
  return std::max(options_.basis_size.value_or(std::max(2 * count, count + 16)), count + 3);
}

std::vector<DominantPair> Search::dominant(const Start& start, int count, double tolerance) {
  const Columns& columns = subspace_.columns();
  const auto multiply = [&](std::span<const double> x, std::span<double> y) {
    std::ranges::copy(columns.values_of(subspace_.deflated(columns.from(x)) / start.size), y.begin());
  };
  // Conjugates come with the eigenvalues of a complex problem that is not Hermitian.
  if (!T_.pencil().symmetric() || T_.shift().imag() != 0) count *= columns.parts();
  T_.set_accuracy(tolerance / 10);
  std::vector<DominantPair> found =
      options_.search({T_.pencil().ranks(), multiply, columns.values_of(start.vector), count,
                       basis_size(count), tolerance, restarts_});
  for (DominantPair& pair : found) pair.value *= start.size;
  std::ranges::stable_sort(found, std::greater(),
                           [](const DominantPair& pair) { return std::abs(pair.value); });
  if (!found.empty()) largest_ = std::max(largest_, std::abs(found[0].value));
  return found;
}

void Search::extract() {
  pairs_ = ritz_pairs(subspace_, negligible());
  clusters_ = clusters_by_distance(pairs_, target_, T_.shift(), accuracy_);
  if (clusters_.empty()) return;
  const auto distance = [&](const Cluster& c) { return std::abs(c.centre - T_.shift()); };
  largest_ = 1 / std::max(distance(std::ranges::min(clusters_, {}, distance)), 1e-20 * T_.pencil().scale());
}

bool Search::take_in(const std::vector<DominantPair>& found) {
  const Offset before = subspace_.basis().cols();
  for (const DominantPair& pair : found)
    if (std::abs(pair.value) > negligible() * largest_) subspace_.add(pair);
  if (subspace_.basis().cols() == before) return false;
  extract();
  return true;
}

int Search::in_doubt(double distance, double uncertainty) const {
  if (const auto missing = static_cast<int>(n_ - std::ssize(pairs_.values)); missing > 0) return missing;
  const Cluster& last = nearest().back();
  const double reach = std::abs(last.centre - target_), offset = std::abs(T_.shift() - target_);
  if (distance - uncertainty > reach + offset + 2 * last.blur) return 0;
  int count = 0;
  for (const Cluster& cluster : clusters_) {
    const double beyond = std::abs(cluster.centre - T_.shift()) - distance;
    const double from_target = std::abs(cluster.centre - target_);
    if (std::abs(beyond) <= uncertainty + 2 * cluster.blur && uncertainty == 0 &&
        std::ssize(cluster.members) >= most_copies && from_target >= reach - 2 * last.blur)
      return 0;
    // Any of these may have another copy.
    if (beyond >= -uncertainty - 2 * cluster.blur && from_target <= reach + 2 * last.blur) ++count;
  }
  return std::max(count, 1);
}

// Every solve errs by a fraction of the nearest mode, which must not drown the farthest.
bool Search::is_lopsided() const {
  const double widest_ratio = std::clamp(1e-4 / accuracy_, 1e3, 1e6);
  return std::ranges::any_of(nearest(), [&](const Cluster& cluster) {
    return std::abs(cluster.centre - T_.shift()) > widest_ratio * clearance();
  });
}

Search::Outcome Search::run(bool may_move) {
  const Activity timed("search for modes");
  const auto finish = [&] {
    if (std::ssize(pairs_.values) < n_) return Outcome::too_few;
    return may_move && is_lopsided() ? Outcome::singular : Outcome::complete;
  };
  const int parts = subspace_.columns().parts();
  if (subspace_.rows() * parts <= basis_size(n_ * parts) + 40) {
    T_.set_accuracy(accuracy_ / 10);
    subspace_.add_all();
    extract();
    return finish();
  }

  const bool is_off_target = T_.shift() != target_;
  restarts_ = options_.restarts.value_or(may_move && is_off_target ? 30 : 300);
  while (true) {
    const Start start = next_start();
    if (start.size <= negligible() * largest_) return finish();
    if (may_move && !is_off_target && clearance() < 1e-15 * T_.pencil().scale()) return Outcome::singular;
    // Rounding blurs a multiple eigenvalue into many, which are not worth telling apart.
    const double blur = std::min(1e-15 * T_.pencil().scale() * start.size, 1e-9);
    int count = n_ - static_cast<int>(pairs_.values.size());
    if (count <= 0) {
      const std::vector<DominantPair> next = dominant(start, 1, std::max(rough_tolerance, accuracy_));
      if (next.empty()) return Outcome::stuck;
      const double distance = 1 / std::abs(next[0].value);
      count = in_doubt(distance, rough_margin * distance);
      if (count == 0) return finish();
    }
    const std::vector<DominantPair> found = dominant(start, count, std::max(accuracy_, blur));
    if (found.empty()) return Outcome::stuck;
    const bool had_enough = std::ssize(pairs_.values) >= n_;
    if (!take_in(found) || (had_enough && in_doubt(1 / std::abs(found[0].value), 0) == 0)) return finish();
    if (may_move && is_lopsided()) return Outcome::singular;
  }
}

}  // namespace weakform::modes
