// Times of halo exchanges, and of the work that hides them. All of this is collective, and gives every rank
// the same figures: those of the slowest.
#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/partition/exchange_model.hpp>

namespace weakform::bench {

/// The size of the messages whose bandwidth is measured: a halo of 8192 dofs.
inline constexpr int probe_bytes = 1 << 16;

/// The routes that the job has: within its largest node if that has several ranks, and between its two
/// largest.
Network measure_network();

/// A median over rounds, and its standard error.
struct Estimate {
  double value, error;
};

struct Overlap {
  /// Of the work with each Exchange.
  std::array<double, 3> seconds;
  /// Of a blocking exchange with no work.
  double communication;
  /// (T_blocking - T) / T_communication, for the overlapped and the one-sided exchange.
  std::array<Estimate, 2> fractions;
};

/// The seconds that each round took: of the work with each Exchange, and last of the exchange alone.
using Round = std::array<double, 4>;
Overlap overlap_of(std::span<const Round> rounds);

/// `assemble` assembles the form, and returns when that is done. It exchanges the form's coefficients, so
/// without any there is no communication, and the fractions are NaN.
Overlap time_assembly(const Form& form, const std::function<void()>& assemble);

struct ProductTimes {
  Overlap overlap;
  ExchangePattern pattern;
  /// On the slowest rank, with the communication taken out.
  double seconds_per_entry;
};

/// Of y += alpha A x.
ProductTimes time_product(const Matrix& A);

}  // namespace weakform::bench
