#include <weakform/runtime/comm/fork.hpp>

#include <omp.h>
#include <pthread.h>

#include <weakform/runtime/comm/job.hpp>
#include <weakform/runtime/comm/launcher.hpp>

namespace weakform {
namespace {

bool child_of_rank = false;

/// A child has none of its parent's other threads, and GCC's OpenMP would wait for them for ever. After this,
/// parent and child each start new ones when they next need them.
void dismiss_threads() { omp_pause_resource_all(omp_pause_soft); }

void note_parentage() { child_of_rank = descends_from_rank(); }

[[maybe_unused]] const int prepared_for_fork = pthread_atfork(dismiss_threads, nullptr, note_parentage);

}  // namespace

bool descends_from_rank() { return child_of_rank || launcher::started_others() || mpi_processes() > 1; }

bool is_child_of_rank() { return child_of_rank; }

}  // namespace weakform
