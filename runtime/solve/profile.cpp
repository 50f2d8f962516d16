#include <weakform/runtime/solve/profile.hpp>

#include <cmath>

#include <weakform/runtime/comm/halo.hpp>

namespace weakform::solver {
namespace {

/// With less mass than this, a polynomial takes longer than multigrid.
constexpr double least_mass = 0.01;
/// A wave with fewer than about 30 cells to its length has this much.
constexpr double short_wave_mass = 0.01;
/// However well they are resolved, waves defeat multigrid once their phase turns this far across the domain.
constexpr double most_phase = 20;
constexpr Index rows_sampled = 20'000;

}  // namespace

Profile profile_of(const Matrix& A, bool symmetric) {
  const DofMap& dofmap = A.test_space().dofmap();
  const Offset size = dofmap.block_size;
  const auto starts = A.sparsity().row_starts.read();
  const auto columns = A.sparsity().columns.read();
  const auto values = A.values().read();
  // In block k of block row i, the entry that joins component c to itself.
  const auto entry = [&](Index i, Index k, Offset c) {
    return values[(starts[i] * size + c * (starts[i + 1] - starts[i]) + k - starts[i]) * size + c];
  };
  const auto find = [&](Index i, Index j, Offset c) {
    const auto last = columns.begin() + starts[i + 1],
               at = std::lower_bound(columns.begin() + starts[i], last, j);
    return at != last && *at == j ? entry(i, static_cast<Index>(at - columns.begin()), c) : 0;
  };

  const double dimension = A.test_space().mesh().tdim(),
               across = std::pow(static_cast<double>(dofmap.halo->total()), 1 / dimension);
  const double wave_mass = -std::min(short_wave_mass, std::pow(most_phase / across, 2) / (2 * dimension));
  std::array<double, 4> sums{};
  auto& [rows, light, negative, skewness] = sums;
  for (Index i = 0; i < dofmap.count.owned; i += 1 + dofmap.count.owned / rows_sampled)
    for (Offset c = 0; c < size; ++c) {
      const double diagonal = find(i, i, c);
      double mass = 0, skew = 0;
      for (Index k = starts[i]; k < starts[i + 1]; ++k) {
        mass += entry(i, k, c);
        if (!symmetric && columns[k] < dofmap.count.owned)
          skew += std::abs(entry(i, k, c) - find(columns[k], i, c)) / 2;
      }
      ++rows;
      light += mass / diagonal > least_mass ? 0 : 1;
      negative += mass / diagonal < wave_mass ? 1 : 0;
      skewness += skew > 0 ? std::min(skew / std::abs(diagonal), 10.0) : 0;
    }
  A.test_space().mesh().ranks().reduce(sums, Reduction::sum);
  return {light / rows, negative / rows, skewness / rows};
}

}  // namespace weakform::solver
