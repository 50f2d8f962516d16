#pragma once

#include <weakform/runtime/modes/eigen/clusters.hpp>
#include <weakform/runtime/modes/search_options.hpp>

namespace weakform::modes {

/// Looks for the eigenvalues nearest a target, from one shift. A Krylov space holds only one copy of each
/// eigenvalue, so it takes out what it has found and looks again, until the nearest that is left is too far.
class Search {
 public:
  enum class Outcome : std::uint8_t {
    complete,
    too_few,  ///< the rest of the inverse's eigenvalues are zero
    stuck,    ///< the library's method did not converge
    singular  ///< the shift is too near an eigenvalue for the others to be accurate
  };

  Search(ShiftedInverse& T, const SearchOptions& options, int n, Complex target);

  /// If the shift `may_move`, it gives up as soon as that would be the better course.
  Outcome run(bool may_move);

  [[nodiscard]] const Subspace& subspace() const { return subspace_; }
  [[nodiscard]] const RitzPairs& pairs() const { return pairs_; }
  /// Those that hold the n nearest eigenvalues so far.
  [[nodiscard]] std::span<const Cluster> nearest() const { return holding(clusters_, n_); }
  /// Of the eigenvectors, as far as the search goes.
  [[nodiscard]] double accuracy() const { return accuracy_; }
  /// The distance from the shift to its nearest eigenvalue, or an estimate.
  [[nodiscard]] double clearance() const { return 1 / largest_; }

 private:
  /// A start for the Krylov method, and roughly the largest eigenvalue of the inverse that is left.
  struct Start {
    Column vector;
    double size;
  };

  [[nodiscard]] Start next_start();
  [[nodiscard]] std::vector<DominantPair> dominant(const Start& start, int count, double tolerance);
  [[nodiscard]] int basis_size(int count) const;
  [[nodiscard]] double negligible() const { return std::max(1e-10, 10 * accuracy_); }
  /// How many more to look for, if no eigenvalue that is left is nearer the shift than this distance.
  [[nodiscard]] int in_doubt(double distance, double uncertainty) const;
  /// Says whether there was anything new in them.
  bool take_in(const std::vector<DominantPair>& found);
  void extract();
  [[nodiscard]] bool is_lopsided() const;

  ShiftedInverse& T_;
  const SearchOptions& options_;
  int n_;
  Complex target_;
  Subspace subspace_;
  RitzPairs pairs_;
  std::vector<Cluster> clusters_;
  double accuracy_;
  int restarts_ = 0, starts_ = 0;
  /// Of the inverse's eigenvalues.
  double largest_ = 0;
};

}  // namespace weakform::modes
