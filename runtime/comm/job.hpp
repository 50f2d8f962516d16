// What Ranks and Halo ask of MPI and PetscSF, whose headers only comm/mpi sees.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

enum class Reduction : std::uint8_t { sum, max };

/// How ghosts get their values.
enum class Exchange : std::uint8_t {
  blocking,    ///< by sends and receives, before any work
  overlapped,  ///< by sends and receives, during the work that needs none of them
  one_sided    ///< by reading the owners' MPI windows, during that work
};

/// An entry on the rank that owns it.
struct Remote {
  int rank = -1;
  Index index = 0;

  auto operator<=>(const Remote&) const = default;
};

/// Carries entries of a fixed width from each rank's `outgoing` to the `incoming` of those that want them.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual void start() = 0;
  virtual void finish() = 0;
  /// The other way: adds each rank's `incoming` to the `outgoing` that it would have come from.
  virtual void add_back() = 0;

  std::span<double> outgoing, incoming;
};

/// An MPI job of more than one rank. Counts are of items of `bytes` each.
class Job {
 public:
  virtual ~Job() = default;
  virtual void reduce(std::span<double> values, Reduction how) = 0;
  virtual void gather(const void* mine, void* all, int bytes) = 0;
  virtual void broadcast(void* items, std::size_t count, int bytes, int from) = 0;
  virtual std::vector<std::int64_t> counts_to_expect(std::span<const std::int64_t> sent) = 0;
  virtual void deliver(const void* outgoing, std::span<const std::int64_t> sent, void* incoming,
                       std::span<const std::int64_t> received, int bytes) = 0;
  /// Incoming entry i is entry `sources[i]` of the outgoing ones.
  virtual std::unique_ptr<Channel> open(Index num_outgoing, std::span<const Remote> sources, int width,
                                        Exchange how) = 0;
  /// Waits until all ranks have left. If one of them calls any of the above instead, it ends the job.
  /// Tells whether all of them said that they can still `clean_up` together. Later calls only tell it again.
  virtual bool leave(bool clean_up) = 0;

  int rank = 0;
  std::vector<int> node_of_rank;
  /// As MPI_Comm_c2f gives it.
  int communicator = 0;
  /// See Ranks::keep.
  std::vector<std::shared_ptr<const void>> kept;
};

/// How many MPI_COMM_WORLD has, which may be more than the job. It is 0 unless MPI is running.
int mpi_processes();
/// Whether MPI is running, and it was not weakform that started it.
bool program_started_mpi();
void abort_mpi(int status);
/// Starts MPI and PETSc, unless the program has. Null if the job has one rank. It is never destroyed.
Job* join_mpi_job();

}  // namespace weakform
