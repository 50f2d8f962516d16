// The host's loops over runs of doubles, on one thread and in vector registers.
#pragma once

#include <weakform/runtime/kernel/algebra.hpp>

namespace weakform::solver {

/// Whole vectors are taken in runs of this many entries, so that several stay in the fastest cache.
inline constexpr Offset run_length = 1024;

double dot_run(const double* x, const double* y, Offset count);
/// y += factor x.
void add_run(double factor, const double* x, double* y, Offset count);

/// These take a step's entries from `first` on, for one run.
void take_run(const kernel::Entrywise& step, Offset first);
void take_run(const kernel::CopyEntries& step, Offset first);
double take_run(const kernel::Reduce& step, Offset first);

}  // namespace weakform::solver
