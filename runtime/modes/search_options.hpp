#pragma once

#include <weakform/runtime/modes/modes.hpp>
#include <weakform/runtime/solve/option_set.hpp>

namespace weakform::modes {

/// The user's options, sorted by whom they are for.
struct SearchOptions {
  /// Refuses those that would change the question, and a search that this build or job cannot make.
  SearchOptions(const EigenOptions& given, const Ranks& ranks);

  DominantSearch search;
  std::optional<double> tolerance;
  std::optional<int> restarts, basis_size;
  SolverOptions linear;
};

/// By Krylov-Schur, unless the options name another method. Only a build with SLEPc has it.
DominantSearch slepc_search(const solver::OptionSet& options);

}  // namespace weakform::modes
