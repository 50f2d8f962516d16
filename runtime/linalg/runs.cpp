#include <weakform/runtime/linalg/runs.hpp>

#include <algorithm>
#include <array>
#include <limits>

#include <weakform/runtime/linalg/vectorised.hpp>

namespace weakform::solver {
namespace {

constexpr std::array<double, run_length> run_of_ones = [] {
  std::array<double, run_length> ones{};
  ones.fill(1);
  return ones;
}();

/// A term that is a number is a multiple of ones, so that one loop serves for all.
const double* run_of(kernel::Term term, Offset first) {
  return term.values ? term.values + first : run_of_ones.data();
}

/// Calls `take(result, x[k], y[k])` for each k, on registers and on numbers, and joins the lanes' results.
template <class Take, class Join>
double fold_run(const double* x, const double* y, Offset count, Take take, Join join) {
  double folded = 0;
  vectorised([&] {
    using Four = Register<double, 4>;
    Four::Type lanes[4] = {};
    Offset k = 0;
    for (; k + 16 <= count; k += 16) {
#pragma GCC unroll 4
      for (int n = 0; n < 4; ++n) {
        const Four::Type a = Four::at(x + k + 4 * n), b = Four::at(y + k + 4 * n);
        take(lanes[n], a, b);
      }
    }
    for (int n = 1; n < 4; ++n) join(lanes[0], lanes[n]);
    double result = 0;
    for (; k < count; ++k) take(result, x[k], y[k]);
    for (int n = 0; n < 4; ++n) join(result, double{lanes[0][n]});
    folded = result;
  });
  return folded;
}

}  // namespace

double dot_run(const double* x, const double* y, Offset count) {
  return fold_run(
      x, y, count, [](auto& sum, const auto& a, const auto& b) { sum += a * b; },
      [](auto& sum, const auto& more) { sum += more; });
}

void add_run(double factor, const double* x, double* y, Offset count) {
  vectorised([=] {
#pragma omp simd
    for (Offset k = 0; k < count; ++k) y[k] += factor * x[k];
  });
}

void take_run(const kernel::Entrywise& step, Offset first) {
  const Offset count = std::min(run_length, step.count - first);
  if (step.formula != kernel::Entrywise::Formula::sum) {
    for (Offset k = first; k < first + count; ++k) step(k);
    return;
  }
  vectorised([&] {
    const double a = step.x.factor, b = step.y.factor, c = step.z.factor;
    const double *const x = run_of(step.x, first), *const y = run_of(step.y, first),
                        *const z = run_of(step.z, first);
    double* const out = step.out + first;
    if (step.divisor) {
      const double* const divisor = step.divisor + first;
#pragma omp simd
      for (Offset k = 0; k < count; ++k) out[k] = (a * x[k] + b * y[k]) / divisor[k] + c * z[k];
    } else {
#pragma omp simd
      for (Offset k = 0; k < count; ++k) out[k] = a * x[k] + b * y[k] + c * z[k];
    }
  });
}

void take_run(const kernel::CopyEntries& step, Offset first) {
  const Offset last = std::min(step.count, first + run_length);
  const auto each = [=](auto copy) {
#pragma GCC unroll 4
    for (Offset k = first; k < last; ++k) copy(k);
  };
  const double factor = step.from.factor, *const from = step.from.values;
  const Index *const from_at = step.from_at, *const to_at = step.to_at;
  double* const to = step.to;
  if (step.weights) return each(step);
  if (!to_at) return each([=](Offset k) { to[k] = factor * from[from_at[k]]; });
  if (!from) return each([=](Offset k) { to[to_at[k]] = factor; });
  if (!from_at) return each([=](Offset k) { to[to_at[k]] = factor * from[k]; });
  each([=](Offset k) { to[to_at[k]] = factor * from[from_at[k]]; });
}

double take_run(const kernel::Reduce& step, Offset first) {
  using Formula = kernel::Reduce::Formula;
  const Offset count = std::min(run_length, step.count - first);
  if (step.formula != Formula::dot && step.formula != Formula::largest_ratio)
    return step.over(first, first + count, 1);

  std::array<double, run_length> gathered_x, gathered_y;
  const auto entries = [&](kernel::Term term, std::array<double, run_length>& gathered) -> const double* {
    if (!step.at || !term.values) return run_of(term, first);
    for (Offset k = 0; k < count; ++k) gathered[k] = term.values[step.at[first + k]];
    return gathered.data();
  };
  const double *const x = entries(step.x, gathered_x), *const y = entries(step.y, gathered_y);
  if (step.formula == Formula::dot) return step.x.factor * step.y.factor * dot_run(x, y, count);

  const auto keep_larger = [](auto& most, const auto& size) { most = size > most ? size : most; };
  const auto take = [&](auto& most, const auto& a, const auto& b) {
    const auto ratio = step.x.factor * a / (step.y.factor * b), size = ratio < 0 ? -ratio : ratio;
    keep_larger(most, a == 0 ? a : size >= 0 ? size : std::numeric_limits<double>::infinity());
  };
  return fold_run(x, y, count, take, keep_larger);
}

}  // namespace weakform::solver
