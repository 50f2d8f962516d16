#include <weakform/runtime/solve/petsc/scope.hpp>

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/petsc/cuda.hpp>

namespace weakform::solver::petsc {
namespace {

/// What the innermost failing call said. Guarded by `lock`.
std::string last_message;
/// What a callback threw.
thread_local std::exception_ptr deferred;

PetscErrorCode record_error(MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                            const char* message, void*) {
  if (type == PETSC_ERROR_INITIAL) last_message = message ? message : "";
  return code;
}

/// The process that started PETSc. One that was forked from it leaves the end to it.
pid_t starter = 0;
bool with_mpi = false;

void finish() {
  if (running() && getpid() == starter) static_cast<void>(PetscFinalize());
}

/// Never destroyed, since a solver with static storage takes it at exit.
std::recursive_mutex*& petsc_mutex() {
  static auto* mutex = new std::recursive_mutex;
  return mutex;
}

/// Signals are held back over a fork, since one may come before the child has taken its first step.
thread_local sigset_t programs_mask;

void hold_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &programs_mask);
}

void admit_signals() { pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr); }

void adapt_to_child() {
  // A thread that held it at the fork does not exist here.
  petsc_mutex() = new std::recursive_mutex;
  // If the program started PETSc, the signal with which a pool ends its workers would abort the parent's job.
  if (PetscInitializeCalled) static_cast<void>(PetscPopSignalHandler());
  // This keeps petsc4py from finalising it, which the other ranks would have to take part in.
  if (descends_from_rank()) PetscFinalizeCalled = PETSC_TRUE;
  admit_signals();
}

[[maybe_unused]] const int petsc_survives_fork = pthread_atfork(hold_signals, admit_signals, adapt_to_child);

}  // namespace

void start() {
  if (is_child_of_rank())
    throw BackendError(
        "a process that was forked from an MPI rank cannot use PETSc, which would disturb its ",
        "parent's MPI. Make the solver in the child, where it uses Eigen by default.");
  if (PetscFinalizeCalled) throw BackendError("PETSc has been finalised, and cannot solve any more.");
  if (PetscInitializeCalled) return;
  // Signals are the program's business.
  check(PetscOptionsSetValue(nullptr, "-no_signal_handler", "true"));
  if (cuda::built) {
    // Each process uses the first GPU that it sees, and sends nothing from there.
    check(PetscOptionsSetValue(nullptr, "-device_select_cuda", "0"));
    check(PetscOptionsSetValue(nullptr, "-use_gpu_aware_mpi", "0"));
  }
  int mpi_initialized = 0;
  MPI_Initialized(&mpi_initialized);
  check(PetscInitializeNoArguments());
  starter = getpid();
  with_mpi = mpi_initialized == 0;
  finish_job_at_exit(finish);
}

bool started_mpi() { return with_mpi; }

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(*petsc_mutex()); }

bool running() {
  int mpi_finalized = 0;
  MPI_Finalized(&mpi_finalized);
  return PetscInitializeCalled && !mpi_finalized && !is_child_of_rank();
}

PetscErrorCode defer_exception() noexcept {
  deferred = std::current_exception();
  try {
    throw;
  } catch (const std::exception& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_USER, "%s", error.what());
  } catch (...) {
    return PETSC_ERR_USER;
  }
}

void check(PetscErrorCode code) {
  if (code == PETSC_SUCCESS) return;
  std::string message = std::exchange(last_message, {});
  if (code == PETSC_ERR_USER && deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
  const char* kind = nullptr;
  if (message.empty() && PetscErrorMessage(code, &kind, nullptr) == PETSC_SUCCESS && kind) message = kind;
  if (!message.ends_with('.')) message += '.';
  switch (code) {
    case PETSC_ERR_MEM: throw std::bad_alloc();
    case PETSC_ERR_CONV_FAILED:
    case PETSC_ERR_NOT_CONVERGED:
    case PETSC_ERR_FP:
    case PETSC_ERR_MAT_LU_ZRPVT:
    case PETSC_ERR_MAT_CH_ZRPVT:
    case PETSC_ERR_LIB:
    case PETSC_ERR_PLIB: throw LinearFailure("PETSc gave up: ", message);
    default: throw BackendError("PETSc refused: ", message, " Check the solver's options.");
  }
}

Database::Database(OptionSet options) : options_(std::move(options)) {
  const auto held = lock();
  start();
  check(PetscOptionsCreate(database_.out()));
  const Scope scope(*this);
  for (const auto& [name, value] : options_.all())
    check(PetscOptionsSetValue(database_, ("-" + name).c_str(), value.empty() ? nullptr : value.c_str()));
}

Database::Scope::Scope(const Database& database) : database_(database) {
  start();
  check(PetscOptionsPush(database.database_));
  check(PetscPushErrorHandler(record_error, nullptr));
}

Database::Scope::~Scope() {
  for (const auto& [name, value] : database_.options_.all()) {
    PetscBool used = PETSC_FALSE;
    static_cast<void>(PetscOptionsUsed(database_.database_, name.c_str(), &used));
    if (used) database_.options_.mark_read(name);
  }
  static_cast<void>(PetscPopErrorHandler());
  static_cast<void>(PetscOptionsPop());
}

}  // namespace weakform::solver::petsc
