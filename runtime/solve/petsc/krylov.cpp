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

}  // namespace

Krylov::Krylov(const AssembledMatrix& system, const OptionSet& options)
    : system_(system),
      memory_(runs_on_host(options) ? Memory::host : reachable_memory(system.place())),
      matrix_(as_aij(system.matrix(), memory_)) {
  const FunctionSpace& space = system.space();
  PC pc = create_ksp(options);
  if (is_one_of(pc, PCLU, PCCHOLESKY)) {
    require_room_for_factors(pc, matrix(), system);
  } else {
    check(MatSetNearNullSpace(matrix(), near_null_space(rigid_body_modes(space))));
  }
  if (is_one_of(pc, PCFIELDSPLIT) && space.element().is_mixed() &&
      !options.flag("pc_fieldsplit_detect_saddle_point"))
    name_splits(pc, matrix(), space);
}

Krylov::Krylov(const SystemMatrix& system, const OptionSet& options, Precondition precondition)
    : system_(system),
      memory_(options.text("vec_type") == VECSTANDARD ? Memory::host : reachable_memory(system.place())),
      precondition_(std::move(precondition)),
      preconditioner_(precondition_()),
      matrix_{std::make_shared<OwnedMat>(
                  make_shell({{system.space().dofmap().owned_size(), system.space().dofmap().owned_size()},
                              system.place(),
                              [&system](In x, Out y) { system.multiply(x, y); }},
                             memory_)),
              [] {}} {
  // The option named one of our preconditioners, and SNES will read it again.
  check(PetscOptionsSetValue(nullptr, "-pc_type", PCSHELL));
  PC pc = create_ksp(options);
  check(PCShellSetContext(pc, this));
  check(PCShellSetApply(pc, apply_ours));
  check(PCShellSetName(pc, preconditioner_->name().c_str()));
}

PC Krylov::create_ksp(const OptionSet& options) {
  if (system_.symmetric()) {
    check(MatSetOption(matrix(), MAT_SYMMETRIC, PETSC_TRUE));
    check(MatSetOption(matrix(), MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  }
  // A direct method has no use for a guess, and PETSc would refuse it one.
  if (options.has("ksp_type") && options.all().at("ksp_type") == KSPPREONLY)
    check(PetscOptionsClearValue(nullptr, "-ksp_initial_guess_nonzero"));
  check(KSPCreate(communicator_of(system_.place().ranks), ksp_.out()));
  check(KSPSetOperators(ksp_, matrix(), matrix()));
  check(KSPSetFromOptions(ksp_));
  watch(ksp_);
  options.excuse_idle(name());
  PC pc = nullptr;
  check(KSPGetPC(ksp_, &pc));
  return pc;
}

PetscErrorCode Krylov::apply_ours(PC pc, Vec b, Vec x) {
  return guarded([&] {
    Krylov* self = nullptr;
    check(PCShellGetContext(pc, &self));
    const Place& place = self->system_.place();
    read(b, place,
         [&](In in) { overwrite(x, place, [&](Out out) { self->preconditioner_->apply(in, out); }); });
  });
}

std::string Krylov::name() const {
  PC pc = nullptr;
  KSPType krylov = nullptr;
  PCType preconditioner = nullptr;
  check(KSPGetPC(ksp_, &pc));
  check(KSPGetType(ksp_, &krylov));
  check(PCGetType(pc, &preconditioner));
  if (preconditioner_)
    return concat(system_.stored() ? "" : "matrix-free ", krylov, " with ", preconditioner_->name(),
                  " (PETSc)");
  std::string name = preconditioner;
  if (is_one_of(pc, PCLU, PCCHOLESKY)) {
    MatSolverType package = nullptr;
    check(PCFactorGetMatSolverType(pc, &package));
    if (package) name += concat(" by ", package);
  }
  return concat(std::string_view(krylov) == KSPPREONLY ? "" : concat(krylov, " with "), name, " (PETSc)");
}

void Krylov::refresh() {
  if (std::exchange(assemblies_, system_.assemblies()) == system_.assemblies()) return;
  matrix_.values_changed();
  if (precondition_) preconditioner_ = precondition_();
}

LinearOutcome Krylov::solve(In b, Out x, double reduction) {
  refresh();
  double rtol = 0;
  check(KSPGetTolerances(ksp_, &rtol, nullptr, nullptr, nullptr));
  reduction = std::max(rtol, reduction);
  check(KSPSetTolerances(ksp_, reduction, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscBool reads_guess = PETSC_FALSE;
  check(KSPGetInitialGuessNonzero(ksp_, &reads_guess));
  if (!reads_guess) x.array().overwrite(memory_);  // so that its old values need not be moved
  lend(x, memory_, [&](Vec solution) { check(KSPSolve(ksp_, lend(b, memory_), solution)); });
  check(KSPSetTolerances(ksp_, rtol, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  require_convergence();
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(ksp_, &iterations));
  PetscBool direct = PETSC_FALSE;
  check(PetscObjectTypeCompare(ksp_.base(), KSPPREONLY, &direct));
  return {iterations, direct ? 0 : reduction};
}

void Krylov::require_convergence() const {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  check(KSPGetConvergedReason(ksp_, &reason));
  if (reason >= 0) return;
  if (reason == KSP_DIVERGED_PC_FAILED) {
    PC pc = nullptr;
    PCFailedReason cause = PC_NOERROR;
    check(KSPGetPC(ksp_, &pc));
    check(PCGetFailedReason(pc, &cause));
    if (cause == PC_FACTOR_OUTMEMORY && outgrew_workspace(pc))
      throw LinearFailure(name(), " had to delay more pivots than mat_mumps_icntl_14 leaves room for.");
    if (cause == PC_FACTOR_OUTMEMORY) throw NoRoom(name(), " ran out of memory.", advice_on_memory);
    throw LinearFailure(name(), " could not factorise or precondition the matrix (", PCFailedReasons[cause],
                        ").");
  }
  PetscInt iterations = 0;
  check(KSPGetIterationNumber(ksp_, &iterations));
  throw LinearFailure(name(), " stopped after ", iterations, " iterations (", KSPConvergedReasons[reason],
                      "). Choose a stronger preconditioner, or ",
                      system_.stored() ? "give no options." : "assemble the matrix.");
}

}  // namespace weakform::solver::petsc
