#include <cstdlib>

#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/python_errors.hpp>

namespace weakform {
namespace {

/// Set by the build, for this file alone.
constexpr bool has_petsc = WEAKFORM_HAS_PETSC;

}  // namespace

const solver::Library& solver::library_of(SolverLibrary which) {
  if (which == SolverLibrary::eigen) return eigen_library();
  if constexpr (has_petsc) return petsc_library();
  throw BackendError(
      "this build of weakform has no PETSc. Solve with Eigen, or build again where pkg-config finds PETSc.");
}

solver::RaisePending& solver::raise_pending_python_error() {
  static RaisePending raise = nullptr;
  return raise;
}

_p_Mat* Operator::to_petsc() const {
  if constexpr (has_petsc) return solver::petsc_shell(*this);
  throw BackendError("this build of weakform has no PETSc, and so cannot make a shell matrix.");
}

SolverLibrary default_solver_library() {
  const char* const setting = std::getenv("WEAKFORM_SOLVER");
  const std::string_view name = setting ? setting : "";
  if (name.empty()) return has_petsc && !is_child_of_rank() ? SolverLibrary::petsc : SolverLibrary::eigen;
  if (name == "petsc") return SolverLibrary::petsc;
  if (name == "eigen") return SolverLibrary::eigen;
  throw BackendError("WEAKFORM_SOLVER is `", name, "`. Set it to petsc or eigen, or leave it unset.");
}

std::vector<std::string> describe_solver_libraries() {
  const SolverLibrary first = default_solver_library();
  const SolverLibrary second = first == SolverLibrary::petsc ? SolverLibrary::eigen : SolverLibrary::petsc;
  std::vector<std::string> lines{solver::library_of(first).description};
  if (has_petsc) lines.push_back(solver::library_of(second).description);
  return lines;
}

}  // namespace weakform
