#include <weakform/runtime/solve/petsc/krylov.hpp>

#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/solve/petsc/watch.hpp>
#include <weakform/runtime/solve/room.hpp>

namespace weakform::solver::petsc {
namespace {

using OwnedNullSpace = Owned<MatNullSpace, MatNullSpaceDestroy>;

OwnedNullSpace near_null_space(std::vector<Values> modes) {
  std::vector<OwnedVec> copies;
  std::vector<Vec> vectors;
  for (const Values& mode : orthonormalise(std::move(modes))) {
    const OwnedVec borrowed = lend(mode, Memory::host);
    check(VecDuplicate(borrowed, copies.emplace_back().out()));
    check(VecCopy(borrowed, copies.back()));
    vectors.push_back(copies.back());
  }
  OwnedNullSpace space;
  if (!vectors.empty())
    check(MatNullSpaceCreate(PetscObjectComm(copies[0].base()), PETSC_FALSE,
                             static_cast<PetscInt>(vectors.size()), vectors.data(), space.out()));
  return space;
}

/// The parts of a mixed space in each split: one apiece, or as pc_fieldsplit_0_fields and its like list them.
std::vector<std::vector<int>> parts_of_splits(int num_parts) {
  std::vector<std::vector<int>> splits;
  while (true) {
    const std::string option = concat("-pc_fieldsplit_", splits.size(), "_fields");
    std::vector<int> parts(num_parts + 1);
    PetscInt count = num_parts + 1;
    PetscBool given = PETSC_FALSE;
    check(PetscOptionsGetIntArray(nullptr, nullptr, option.c_str(), parts.data(), &count, &given));
    if (!given) break;
    parts.resize(count);
    if (parts.empty() || std::ranges::any_of(parts, [&](int i) { return i < 0 || i >= num_parts; }))
      throw BackendError(option.substr(1), " lists `", join(parts), "`, and the space has the parts 0 to ",
                         num_parts - 1, ".");
    splits.push_back(std::move(parts));
  }
  if (splits.empty())
    for (int i = 0; i < num_parts; ++i) splits.push_back({i});
  return splits;
}

void name_splits(PC pc, Mat matrix, const FunctionSpace& space) {
  PetscInt first_row = 0;
  check(MatGetOwnershipRange(matrix, &first_row, nullptr));
  int number = 0;
  for (const std::vector<int>& parts : parts_of_splits(space.element().num_parts())) {
    std::vector<Index> dofs;
    for (const int i : parts) {
      const std::vector<Index> more = dofs_of(space.sub(i));
      dofs.insert(dofs.end(), more.begin(), more.end());
    }
    std::ranges::sort(dofs);
    std::vector<Index> global = dofs;
    for (Index& dof : global) dof += first_row;
    Owned<IS, ISDestroy> set;
    check(ISCreateGeneral(communicator_of(space.mesh().ranks()), static_cast<PetscInt>(dofs.size()),
                          global.data(), PETSC_COPY_VALUES, set.out()));
    if (const FunctionSpace part = space.sub(parts[0]); parts.size() == 1 && !part.element().is_mixed()) {
      check(ISSetBlockSize(set, part.element().block_size()));
      std::vector<Values> modes = rigid_body_modes(part);
      for (Values& mode : modes) mode = gather(mode, Positions(dofs));
      check(PetscObjectCompose(set.base(), "nearnullspace", near_null_space(std::move(modes)).base()));
    }
    check(PCFieldSplitSetIS(pc, concat(number++).c_str(), set));
  }
}

bool is_one_of(PC pc, const char* type, const char* other = "") {
  PetscBool found = PETSC_FALSE;
  check(PetscObjectTypeCompareAny(reinterpret_cast<PetscObject>(pc), &found, type, other, ""));
  return found;
}

/// Asks MUMPS for its estimate. PETSc would go straight on from that analysis to the numbers, so this is one
/// of its own, which is left out if the answer is plain.
void require_room_for_factors([[maybe_unused]] PC pc, [[maybe_unused]] Mat matrix,
                              [[maybe_unused]] const AssembledMatrix& system) {
#ifdef PETSC_HAVE_MUMPS
  MatSolverType package = nullptr;
  check(PCFactorGetMatSolverType(pc, &package));
  if (!package || std::string_view(package) != MATSOLVERMUMPS || surely_fits(system)) return;
  const bool lu = is_one_of(pc, PCLU);
  OwnedMat factors;
  MatFactorInfo info;
  check(MatFactorInfoInitialize(&info));
  check(MatGetFactor(matrix, package, lu ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY, factors.out()));
  check(lu ? MatLUFactorSymbolic(factors, matrix, nullptr, nullptr, &info)
           : MatCholeskyFactorSymbolic(factors, matrix, nullptr, &info));
  PetscInt megabytes = 0, spare_percent = 0, out_of_core = 0;
  check(MatMumpsGetIcntl(factors, 14, &spare_percent));
  check(MatMumpsGetIcntl(factors, 22, &out_of_core));
  check(MatMumpsGetInfo(factors, out_of_core == 0 ? 15 : 17, &megabytes));
  // Spare workspace takes no memory unless it is used.
  require_room(system, "MUMPS", 1e6 * megabytes / (1 + spare_percent / 100.0));
#endif
}

/// Whether a factorisation that PETSc calls out of memory only outgrew what MUMPS had set aside for it.
bool outgrew_workspace([[maybe_unused]] PC pc) {
#ifdef PETSC_HAVE_MUMPS
  MatSolverType package = nullptr;
  if (is_one_of(pc, PCLU, PCCHOLESKY)) check(PCFactorGetMatSolverType(pc, &package));
  if (!package || std::string_view(package) != MATSOLVERMUMPS) return false;
  constexpr PetscInt allocation_failed = -13;
  Mat factors = nullptr;
  PetscInt status = 0;
  check(PCFactorGetMatrix(pc, &factors));
  check(MatMumpsGetInfog(factors, 1, &status));
  return status != allocation_failed;
#else
  return false;
#endif
}

/// A direct method runs on the host, unless it is cuSPARSE's.
bool runs_on_host(const OptionSet& options) {
  if (options.text("vec_type") == VECSTANDARD) return true;
  const std::string type = options.text("pc_type");
  const auto package = options.all().find("pc_factor_mat_solver_type");
  return (type == PCLU || type == PCCHOLESKY) &&
         (package == options.all().end() || package->second != MATSOLVERCUSPARSE);
}

/// Whether the user has given this preconditioner its splits.
bool has_splits(PC pc) {
  IS first = nullptr;
  const PetscErrorCode code = PCFieldSplitGetISByIndex(pc, 0, &first);
  if (code != PETSC_SUCCESS) weakform::petsc::explain(code);
  return code == PETSC_SUCCESS;
}

const AssembledMatrix& as_stored(const SystemMatrix& system) {
  return static_cast<const AssembledMatrix&>(system);
}

constexpr const char* solver_is_gone =
    "the solver that this belongs to no longer exists. Keep it for as long as its KSP is used.";

}  // namespace

Krylov::Krylov(const SystemMatrix& system, const OptionSet& options, Setup setup)
    : system_(system),
      memory_((setup.precondition ? options.text("vec_type") == VECSTANDARD : runs_on_host(options))
                  ? Memory::host
                  : reachable_memory(system.place())),
      detects_saddle_point_(OptionSet(options.all()).flag("pc_fieldsplit_detect_saddle_point")),
      precondition_(std::move(setup.precondition)),
      view_(setup.view ? setup.view : std::make_shared<View>()) {
  const bool needs_entries = !precondition_ || setup.viewed;
  matrix_ = system.stored() && needs_entries ? as_aij(as_stored(system).matrix(), memory_) : shell_matrix();
  if (system.stand_in() && needs_entries) stand_in_ = as_aij(system.stand_in()->matrix(), memory_);
  for (const auto& [source, mat] :
       {std::pair(&system, matrix()), std::pair(&system.preconditioned(), stand_in())})
    if (source->symmetric() && (source == &system || stand_in_)) {
      check(MatSetOption(mat, MAT_SYMMETRIC, PETSC_TRUE));
      check(MatSetOption(mat, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
    }
  if (!setup.view) {
    check(KSPCreate(communicator_of(system.place().ranks), view_->krylov.out()));
    keep_with(reinterpret_cast<PetscObject>(pc()), view_->callbacks);
  } else {
    check(view_->newton ? SNESReset(view_->newton) : KSPReset(ksp()));
    check(PCSetFailedReason(pc(), PC_NOERROR));
  }
  check(KSPSetOperators(ksp(), matrix(), stand_in()));
  if (!setup.view || !setup.keep_settings) read_options(options);
  prepare_preconditioner();
  options.excuse_idle(name());
  view_->callbacks->krylov = this;
}

Krylov::~Krylov() {
  if (view_->callbacks->krylov == this) view_->callbacks->krylov = nullptr;
}

PC Krylov::pc() const {
  PC pc = nullptr;
  check(KSPGetPC(ksp(), &pc));
  return pc;
}

AijMatrix Krylov::shell_matrix() const {
  const auto multiply = [alive = std::weak_ptr(alive_)](In x, Out y) {
    if (alive.expired()) throw BackendError(solver_is_gone);
    (*alive.lock())->multiply(x, y);
  };
  const Index size = system_.space().dofmap().owned_size();
  return {std::make_shared<OwnedMat>(make_shell({{size, size}, system_.place(), multiply}, memory_)), [] {}};
}

void Krylov::read_options(const OptionSet& options) {
  // The option named one of our preconditioners, and SNES will read it again.
  if (precondition_) check(PetscOptionsSetValue(nullptr, "-pc_type", PCSHELL));
  // A direct method has no use for a guess, and PETSc would refuse it one.
  if (options.has("ksp_type") && options.all().at("ksp_type") == KSPPREONLY)
    check(PetscOptionsClearValue(nullptr, "-ksp_initial_guess_nonzero"));
  check(KSPSetFromOptions(ksp()));
  watch(ksp());
  if (precondition_) {
    check(PCShellSetContext(pc(), view_->callbacks.get()));
    check(PCShellSetApply(pc(), apply_ours));
  }
  view_->accept_settings();
}

bool Krylov::applies_ours() const {
  Callbacks* context = nullptr;
  if (precondition_ && is_one_of(pc(), PCSHELL)) check(PCShellGetContext(pc(), &context));
  return context == view_->callbacks.get();
}

void Krylov::prepare_preconditioner() {
  PCType type = nullptr;
  check(PCGetType(pc(), &type));
  if (!type || std::exchange(prepared_type_, type) == type) return;
  preconditioner_.reset();
  const FunctionSpace& space = system_.space();
  if (applies_ours()) {
    preconditioner_ = precondition_();
    check(PCShellSetName(pc(), preconditioner_->name().c_str()));
  } else if (!is_one_of(pc(), PCLU, PCCHOLESKY)) {
    MatNullSpace theirs = nullptr;
    check(MatGetNearNullSpace(stand_in(), &theirs));
    if (!theirs) check(MatSetNearNullSpace(stand_in(), near_null_space(rigid_body_modes(space))));
  } else if (system_.preconditioned().stored()) {
    require_room_for_factors(pc(), stand_in(), as_stored(system_.preconditioned()));
  }
  if (is_one_of(pc(), PCFIELDSPLIT) && space.element().is_mixed() && !detects_saddle_point_ &&
      !has_splits(pc()))
    name_splits(pc(), matrix(), space);
}

PetscErrorCode Krylov::apply_ours(PC pc, Vec b, Vec x) {
  return guarded([&] {
    Callbacks* callbacks = nullptr;
    check(PCShellGetContext(pc, &callbacks));
    const Krylov* const self = callbacks->krylov;
    if (!self || !self->preconditioner_) throw BackendError(solver_is_gone);
    read(b, self->place(), [&](In in) {
      overwrite(x, self->place(), [&](Out out) { self->preconditioner_->apply(in, out); });
    });
  });
}

std::string Krylov::name() const {
  KSPType krylov = nullptr;
  PCType preconditioner = nullptr;
  check(KSPGetType(ksp(), &krylov));
  check(PCGetType(pc(), &preconditioner));
  std::string name = preconditioner_ ? preconditioner_->name() : preconditioner;
  if (is_one_of(pc(), PCLU, PCCHOLESKY)) {
    MatSolverType package = nullptr;
    check(PCFactorGetMatSolverType(pc(), &package));
    if (package) name += concat(" by ", package);
  }
  const bool alone = std::string_view(krylov) == KSPPREONLY && !preconditioner_;
  return concat(system_.stored() ? "" : "matrix-free ", alone ? "" : concat(krylov, " with "), name,
                " (PETSc)");
}

void Krylov::refresh() {
  const int preconditioned = system_.preconditioned().assemblies();
  if (std::exchange(assemblies_, system_.assemblies()) != system_.assemblies()) matrix_.values_changed();
  if (std::exchange(preconditioned_assemblies_, preconditioned) != preconditioned) {
    if (stand_in_) stand_in_->values_changed();
    if (preconditioner_) prepared_type_.clear();
  }
  prepare_preconditioner();
}

LinearOutcome Krylov::solve(In b, Out x, double reduction, bool transposed) {
  refresh();
  double rtol = 0;
  check(KSPGetTolerances(ksp(), &rtol, nullptr, nullptr, nullptr));
  reduction = std::max(rtol, reduction);
  PetscBool reads_guess = PETSC_FALSE;
  check(KSPGetInitialGuessNonzero(ksp(), &reads_guess));
  if (!reads_guess) x.array().overwrite(memory_);  // so that its old values need not be moved
  lend(x, memory_, [&](Vec solution) {
    const OwnedVec load = lend(b, memory_);
    check(KSPSetTolerances(ksp(), reduction, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
    const PetscErrorCode code = (transposed ? KSPSolveTranspose : KSPSolve)(ksp(), load, solution);
    check(KSPSetTolerances(ksp(), rtol, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
    check(code);
  });
  require_convergence();
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(ksp(), &iterations));
  PetscBool direct = PETSC_FALSE;
  check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(ksp()), KSPPREONLY, &direct));
  return {iterations, direct ? 0 : reduction};
}

void Krylov::require_convergence() const {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  check(KSPGetConvergedReason(ksp(), &reason));
  if (reason >= 0) return;
  if (reason == KSP_DIVERGED_PC_FAILED) {
    PCFailedReason cause = PC_NOERROR;
    check(PCGetFailedReason(pc(), &cause));
    if (cause == PC_FACTOR_OUTMEMORY && outgrew_workspace(pc()))
      throw LinearFailure(name(), " had to delay more pivots than mat_mumps_icntl_14 leaves room for.");
    if (cause == PC_FACTOR_OUTMEMORY) throw NoRoom(name(), " ran out of memory.", advice_on_memory);
    throw LinearFailure(name(), " could not factorise or precondition the matrix (", PCFailedReasons[cause],
                        ").");
  }
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(ksp(), &iterations));
  throw LinearFailure(name(), " stopped after ", iterations, " iterations (", KSPConvergedReasons[reason],
                      "). Choose a stronger preconditioner, or ",
                      system_.stored() ? "give no options." : "assemble the matrix.");
}

}  // namespace weakform::solver::petsc
