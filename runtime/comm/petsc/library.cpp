#include <weakform/runtime/comm/petsc/library.hpp>

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/comm/launcher.hpp>
#include <weakform/runtime/device/device.hpp>

namespace weakform::petsc {
namespace {

/// What the innermost failing call said. Guarded by `lock`.
std::string last_message;
/// What a callback threw.
thread_local std::exception_ptr deferred;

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
#ifdef PETSC_HAVE_CUDA
  // It takes the GPU that our kernels do, and sends nothing from there.
  const int gpu = device::number_at(launcher::place_on_node());
  check(PetscOptionsSetValue(nullptr, "-device_select_cuda", std::to_string(gpu).c_str()));
  check(PetscOptionsSetValue(nullptr, "-use_gpu_aware_mpi", "0"));
#endif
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

PetscErrorCode record_error(MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                            const char* message, void*) {
  if (type == PETSC_ERROR_INITIAL) last_message = message ? message : "";
  return code;
}

std::string explain(PetscErrorCode code) {
  std::string message = std::exchange(last_message, {});
  if (code == PETSC_ERR_USER && deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
  if (code == PETSC_ERR_MEM) throw std::bad_alloc();
  const char* kind = nullptr;
  if (message.empty() && PetscErrorMessage(code, &kind, nullptr) == PETSC_SUCCESS && kind) message = kind;
  if (!message.ends_with('.')) message += '.';
  return message;
}

void check(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw BackendError("PETSc refused: ", explain(code));
}

}  // namespace weakform::petsc
