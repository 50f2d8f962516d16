#include <weakform/runtime/modes/search_options.hpp>

#include <weakform/core/error.hpp>

namespace weakform::modes {
namespace {

/// Set by the build, for this file alone.
constexpr bool has_slepc = WEAKFORM_HAS_SLEPC;

bool starts_with_any(const std::string& name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Programs that were written for SLEPc ask for much that is done anyway.
bool changes_nothing(const std::string& name, const std::string& value) {
  return name == "eps_target_magnitude" || name.ends_with("_hermitian") ||
         (name == "st_type" && value == "sinvert") || (name == "eps_type" && value == "krylovschur");
}

DominantSearch choose_search(const EigenOptions& given, const PetscOptions& for_slepc, const Ranks& ranks) {
  if constexpr (has_slepc)
    if (given.library == SolverLibrary::petsc) return slepc_search(solver::OptionSet(for_slepc));
  const char* const cause =
      has_slepc ? "WEAKFORM_SOLVER=eigen rules it out" : "weakform was built without it";
  if (ranks.distributed()) throw BackendError("under MPI, eigensolve needs SLEPc, and ", cause, ".");
  if (!given.without_slepc)
    throw BackendError("in C++, eigensolve needs SLEPc, and ", cause,
                       ". From Python, SciPy takes its place.");
  if (!for_slepc.empty())
    throw BackendError("the option ", for_slepc.begin()->first, " needs SLEPc, and ", cause,
                       ". SciPy takes eps_tol, eps_max_it and eps_ncv.");
  return given.without_slepc;
}

}  // namespace

SearchOptions::SearchOptions(const EigenOptions& given, const Ranks& ranks)
    : linear{.assembly = given.assembly, .library = given.library} {
  const solver::OptionSet all(given.petsc);
  PetscOptions for_slepc;
  for (const auto& [name, value] : all.all()) {
    if (changes_nothing(name, value)) continue;
    if (starts_with_any(name, {"eps_nev", "eps_target", "eps_largest", "eps_smallest", "eps_all",
                               "eps_interval", "eps_threshold", "rg_", "st_type", "st_shift"}))
      throw BackendError("eigensolve takes no option ", name,
                         ". It shifts and inverts, and its arguments `n` and `target` say which eigenvalues "
                         "it finds.");
    if (name == "eps_tol") {
      tolerance = all.number(name, 0);
    } else if (name == "eps_max_it") {
      restarts = std::max(all.count(name, 0), 1);
    } else if (name == "eps_ncv") {
      basis_size = all.count(name, 0);
    } else if (starts_with_any(name, {"eps_", "bv_", "ds_"})) {
      for_slepc[name] = value;
    } else {
      linear.petsc[name.substr(name.starts_with("st_") ? 3 : 0)] = value;
    }
  }
  if (tolerance && !(*tolerance >= 1e-15 && *tolerance <= 1e-3))
    throw BackendError("eps_tol is ", *tolerance, ", and must be between 1e-15 and 1e-3.");
  search = choose_search(given, for_slepc, ranks);
}

}  // namespace weakform::modes
