#include <weakform/runtime/solve/method_chain.hpp>

#include <weakform/runtime/solve/cellwise.hpp>
#include <weakform/runtime/solve/coarse_space.hpp>

namespace weakform::solver {
namespace {

/// Whether a direct method is slower in this space than multigrid.
bool is_large(const FunctionSpace& space, const Library& library) {
  const int tdim = space.mesh().tdim();
  return tdim > 1 && space.dim() > library.large.at(tdim - 2);
}

/// Whether the matrix is of a kind that multigrid often solves. Symmetry alone proves nothing: Stokes,
/// Helmholtz and curl-curl matrices have it too.
bool suits_multigrid(const SystemMatrix& system) {
  const Element& element = system.space().element();
  const Basis& basis = *element.fields().front().basis;
  return system.symmetric() && !element.is_mixed() && basis.lagrange && basis.continuous;
}

/// Whoever asks for LU gets one that pivots, unless they say which.
bool asks_for_lu(const OptionSet& given) {
  return given.has("pc_type") ? given.text("pc_type") == "lu" : given.has("pc_factor_mat_solver_type");
}

/// The defaults to put under the user's options, one set for each method to try.
using Candidates = std::vector<PetscOptions>;

Candidates assembled_methods(const SystemMatrix& system, const Library& library, const OptionSet& given) {
  if (asks_for_lu(given)) return library.direct(false);
  if (given.has("pc_type") || given.has("ksp_type")) return {{}};
  Candidates methods = library.direct(system.symmetric());
  if (suits_multigrid(system) && is_large(system.space(), library))
    methods.insert(methods.begin(), library.definite);
  // Any option is meant for the library.
  if (given.all().empty() && is_cellwise(system.form()))
    methods.insert(methods.begin(), PetscOptions{{"ksp_type", "preonly"}, {"pc_type", "cellwise"}});
  return methods;
}

PetscOptions multigrid(const char* krylov, const PetscOptions& coarse) {
  PetscOptions options{{"ksp_type", krylov}, {"pc_type", "mg"}, {"ksp_max_it", "500"}};
  for (const auto& [name, value] : coarse) options["mg_coarse_" + name] = value;
  return options;
}

Candidates matrix_free_methods(const SystemMatrix& system, const Library& library, const OptionSet& given) {
  const std::optional<FunctionSpace> coarse = coarse_space(system.space());
  const std::string type = given.text("pc_type");
  const bool pointwise = type == "jacobi" || type == "none";
  if (!type.empty() && type != "mg" && !pointwise)
    throw BackendError("pc_type `", type,
                       "` needs the matrix. A matrix-free solve has mg, jacobi and none, and ",
                       "mg_coarse_pc_type chooses the method for the matrix of degree 1.");
  if (type == "mg" && !coarse)
    throw BackendError("pc_type `mg` needs a Lagrange or DG space of degree 1 or more, and this is ",
                       system.space().element().name(), ". Choose jacobi, or assemble the matrix.");

  const bool symmetric = system.symmetric();
  const char* const krylov = symmetric && !system.space().element().is_mixed() ? "cg" : "gmres";
  Candidates methods;
  if (coarse && !pointwise) {
    const OptionSet inner = given.within("mg_coarse_");
    if (asks_for_lu(inner)) return {multigrid(krylov, library.direct(false).front())};
    if (inner.has("pc_type")) return {multigrid(krylov, {{"ksp_type", "preonly"}})};
    const PetscOptions direct = library.direct(symmetric).front();
    methods.push_back(multigrid(krylov, is_large(*coarse, library) ? library.rough(symmetric) : direct));
    methods.push_back(multigrid("gmres", direct));
  } else {
    methods.push_back({{"ksp_type", krylov}, {"pc_type", "jacobi"}, {"ksp_gmres_restart", "200"}});
  }
  if (!type.empty() || given.has("ksp_type")) return {methods.front()};
  methods.push_back({{"ksp_type", "gmres"}, {"pc_type", "jacobi"}, {"ksp_gmres_restart", "200"}});
  methods.erase(std::unique(methods.begin(), methods.end()), methods.end());
  return methods;
}

}  // namespace

MethodChain::MethodChain(const SystemMatrix& system, const SolverOptions& options, double krylov_tolerance)
    : system_(system), library_(library_of(options.library)), given_(options.petsc) {
  if (options.library == SolverLibrary::eigen && system.place().ranks.distributed())
    throw BackendError(
        "Eigen solves on one process only. Under MPI, solve with PETSc, and leave WEAKFORM_SOLVER unset.");
  const bool chosen = asks_for_lu(given_) || given_.has("pc_type") || given_.has("ksp_type");
  const OptionSet base = given_.over({{"ksp_rtol", concat(chosen ? 1e-10 : krylov_tolerance)}});
  const auto methods = options.matrix_free ? matrix_free_methods : assembled_methods;
  for (const PetscOptions& defaults : methods(system, library_, given_))
    candidates_.push_back(base.over(defaults));
}

Method& MethodChain::current() {
  if (allocation_ != system_.allocations()) method_.reset();
  allocation_ = system_.allocations();
  if (method_) return *method_;
  // Destroying a method is collective, and a rank may be letting go of it alone, on its way out with an
  // error.
  const Ranks& ranks = system_.place().ranks;
  ranks.release_unused();
  const auto* const assembled = dynamic_cast<const AssembledMatrix*>(&system_);
  if (!assembled) {
    method_ = library_.make_matrix_free(dynamic_cast<const MatrixFree&>(system_), options());
  } else if (given_.all().empty() && options().text("pc_type") == "cellwise") {
    method_ = make_cellwise(*assembled, options());
  } else {
    method_ = library_.make(*assembled, options());
  }
  ranks.keep(method_);
  return *method_;
}

Stages MethodChain::stages() const {
  Stages stages = method_ ? method_->stages() : Stages{};
  stages["assembly"] = side_of(system_.assembly().backend == Backend::cuda ? Memory::device : Memory::host);
  stages["residuals"] = side_of(system_.place().memory());
  return stages;
}

bool MethodChain::advance() {
  discard();
  if (position_ + 1 == candidates_.size()) return false;
  ++position_;
  return true;
}

void MethodChain::require_options_read() const {
  // A method that failed may have stopped before it came to the options that were meant for it.
  if (position_ > 0 || system_.place().ranks.any(given_.unread().empty())) return;
  throw BackendError("the solver, ", method_->name(), ", has no use for the option",
                     given_.unread().size() > 1 ? "s " : " ", join(given_.unread()), ". ",
                     library_.advice_on_options);
}

ConvergenceError MethodChain::failure(std::string_view reason) const {
  if (given_.unread().empty()) return ConvergenceError(reason);
  return ConvergenceError(reason, " These options had not been read: ", join(given_.unread()), ".");
}

}  // namespace weakform::solver
