#include <weakform/runtime/comm/ranks.hpp>

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/comm/launcher.hpp>
#include <weakform/runtime/device/device.hpp>

namespace weakform {

// Set by the build, for this file alone.
#if !WEAKFORM_HAS_MPI
int mpi_processes() { return 0; }
bool program_started_mpi() { return false; }
void abort_mpi(int /*status*/) {}
Job* join_mpi_job() { return nullptr; }
#endif

namespace {

thread_local int alone_depth = 0;
std::atomic<Job*> joined_job = nullptr;

/// Gives each process of a node its share of the cores, and its own GPU if there are enough. The launcher
/// also knows of those that are not in the job.
void share_node(const Ranks& ranks) {
  const int node = ranks.nodes()[ranks.rank()];
  auto neighbours = static_cast<int>(std::ranges::count(ranks.nodes(), node));
  auto place = static_cast<int>(std::ranges::count(ranks.nodes().first(ranks.rank()), node));
  if (launcher::processes_on_node() > neighbours) {
    neighbours = launcher::processes_on_node();
    place = launcher::place_on_node();
  }
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  if (!std::getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(std::clamp(cores / neighbours, 1, omp_get_max_threads()));
  device::choose(place);
}

void require_launchers_mpi() {
  if (launcher::processes() < 2 || mpi_processes() > 1) return;
  throw BackendError("this process is one of ", launcher::processes(), " that mpirun started, but ",
                     WEAKFORM_HAS_MPI
                         ? "the MPI that weakform was built with does not know of the others. Use its mpirun."
                         : "this build of weakform has no MPI. Build it with a PETSc that has.");
}

enum class Failure : char { form, mesh, convergence, backend, other };

/// The kind of an exception, followed by its message.
std::string describe(const std::exception_ptr& thrown, int rank) {
  const auto of_kind = [](Failure kind, const std::string& text) { return static_cast<char>(kind) + text; };
  try {
    std::rethrow_exception(thrown);
  } catch (const FormError& error) {
    return of_kind(Failure::form, error.what());
  } catch (const MeshError& error) {
    return of_kind(Failure::mesh, error.what());
  } catch (const ConvergenceError& error) {
    return of_kind(Failure::convergence, error.what());
  } catch (const BackendError& error) {
    return of_kind(Failure::backend, error.what());
  } catch (const Error& error) {
    return of_kind(Failure::other, error.what());
  } catch (const std::exception& error) {
    return of_kind(Failure::other, concat("rank ", rank, " failed: ", error.what()));
  }
}

[[noreturn]] void raise(std::string_view description) {
  const std::string_view message = description.substr(1);
  switch (static_cast<Failure>(description[0])) {
    case Failure::form: throw FormError(message);
    case Failure::mesh: throw MeshError(message);
    case Failure::convergence: throw ConvergenceError(message);
    case Failure::backend: throw BackendError(message);
    default: throw Error(message);
  }
}

}  // namespace

Ranks Ranks::world() {
  if (is_child_of_rank()) return {};
  static std::mutex mutex;
  static bool settled = false;
  const std::scoped_lock lock(mutex);
  if (settled || !(launcher::started_others() || mpi_processes() > 1)) return joined();
  joined_job = join_mpi_job();
  require_launchers_mpi();
  settled = true;
  if (mpi_processes() > 1) share_node(joined());
  if (joined_job) finish_job_at_exit();
  return joined();
}

Ranks Ranks::joined() { return Ranks(is_child_of_rank() ? nullptr : joined_job.load()); }

Ranks Ranks::current() { return alone_depth > 0 ? Ranks() : world(); }

std::span<const int> Ranks::nodes() const {
  static constexpr int only = 0;
  return job_ ? job_->node_of_rank : std::span(&only, 1);
}

bool Ranks::first_on_node() const {
  return std::ranges::find(nodes(), nodes()[rank()]) == nodes().begin() + rank();
}

void Ranks::reduce(std::span<double> values, Reduction how) const {
  if (job_) job_->reduce(values, how);
}

double Ranks::sum(double value) const {
  reduce({&value, 1}, Reduction::sum);
  return value;
}

double Ranks::max(double value) const {
  reduce({&value, 1}, Reduction::max);
  return value;
}

void Ranks::together(const std::function<void()>& work) const {
  if (!job_) return work();
  std::exception_ptr thrown;
  try {
    work();
  } catch (const std::exception&) {
    thrown = std::current_exception();
  }
  const auto first = static_cast<int>(min(thrown ? rank() : size()));
  if (first == size()) return;
  const std::string description = broadcast(first == rank() ? describe(thrown, first) : "", first);
  if (first == rank()) std::rethrow_exception(thrown);
  raise(description);
}

void Ranks::keep(std::shared_ptr<const void> object) const {
  if (job_) job_->kept.push_back(std::move(object));
}

void Ranks::release_unused() const {
  if (!job_) return;
  std::vector<double> holders;
  for (const auto& object : job_->kept) holders.push_back(static_cast<double>(object.use_count()));
  reduce(holders, Reduction::max);
  for (std::size_t i = 0; i < holders.size(); ++i)
    if (holders[i] == 1) job_->kept[i].reset();
  std::erase(job_->kept, nullptr);
}

Alone::Alone() { ++alone_depth; }
Alone::~Alone() { --alone_depth; }

}  // namespace weakform
