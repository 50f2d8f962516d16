#include <weakform/runtime/comm/exit.hpp>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/comm/launcher.hpp>
#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {
namespace {

std::atomic<void (*)()> finaliser = nullptr;
std::atomic<bool> finished = false;

void exit_with(int status, void* /*context*/) {
  if (status != 0 && mpi_processes() > 1) abort_job(status);
  finish_job();
}

}  // namespace

void finish_job() {
  if (finished.exchange(true)) return;
  if (const Ranks ranks = Ranks::joined(); ranks.distributed() && mpi_processes() > 0) {
    if (ranks.job().leave(true)) {
      // Once for the objects, and once for those that they held.
      for (int pass = 0; pass < 2; ++pass) ranks.release_unused();
    } else if (program_started_mpi()) {
      return;  // Some rank is already finalising that, and would take no part in what follows.
    }
  }
  if (const auto finalise = finaliser.load()) finalise();
}

void finish_job_at_exit(void (*finalise)()) {
  if (finalise) finaliser = finalise;
  finished = false;
  on_exit(exit_with, nullptr);
}

void abort_job(int status) {
  if (is_child_of_rank()) return;
  const bool awaited = launcher::processes() > 1 && mpi_processes() == 0 && !Ranks::joined().distributed();
  if (mpi_processes() < 2 && !awaited) return;
  // The launcher drops what it has not yet passed on when it hears of this.
  std::fflush(nullptr);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  if (!awaited) return abort_mpi(status);
  // The others would wait for ever for this one to start MPI. MPICH's launcher ends them only for a signal.
  std::signal(SIGTERM, SIG_DFL);
  std::raise(SIGTERM);
}

}  // namespace weakform
