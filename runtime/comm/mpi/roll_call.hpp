#pragma once

#include <mpi.h>

#include <cstdint>

namespace weakform {

/// Tells a rank that leaves too early from one that only finishes first, with no timeout.
///
/// All ranks take the same collective steps. They stand in a ring, and at each step a rank sends an empty
/// message to the one before it. A rank that has left goes on counting these, and more of them than it took
/// steps means that others wait for it. So those need not notice anything, and may be blocked inside PETSc.
class RollCall {
 public:
  /// Collective.
  explicit RollCall(MPI_Comm ranks);
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;

  /// Comes before anything that waits for another rank, and waits for none itself.
  void begin_step();
  /// See Job::leave.
  bool leave(bool clean_up);

 private:
  enum Message : std::uint8_t { step, farewell };

  void send(Message message) const;
  void listen();
  void read_messages();

  MPI_Comm ring_ = MPI_COMM_NULL;
  int rank_ = 0, previous_ = 0, next_ = 0;
  MPI_Request listening_ = MPI_REQUEST_NULL;
  std::int64_t steps_ = 0, steps_of_next_ = 0;
  bool has_left_ = false, next_has_left_ = false, all_clean_up_ = false;
};

}  // namespace weakform
