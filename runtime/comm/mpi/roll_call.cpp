#include <weakform/runtime/comm/mpi/roll_call.hpp>

#include <cstdio>
#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/comm/mpi/wait.hpp>

namespace weakform {

RollCall::RollCall(MPI_Comm ranks) {
  int size = 0;
  MPI_Comm_dup(ranks, &ring_);
  MPI_Comm_set_errhandler(ring_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(ring_, &rank_);
  MPI_Comm_size(ring_, &size);
  previous_ = (rank_ + size - 1) % size;
  next_ = (rank_ + 1) % size;
  listen();
}

void RollCall::begin_step() {
  if (is_child_of_rank())
    throw Error("this mesh is spread over MPI ranks, and a process that was forked from one of them cannot ",
                "work on it. Make a mesh in the child, which then has all of it.");
  if (has_left_) return;
  ++steps_;
  send(step);
  read_messages();
}

bool RollCall::leave(bool clean_up) {
  if (is_child_of_rank() || std::exchange(has_left_, true)) return all_clean_up_;
  send(farewell);
  wait_until([&] {
    read_messages();
    return next_has_left_ || steps_of_next_ > steps_;
  });
  if (steps_of_next_ > steps_) {
    std::fprintf(stderr, "weakform: rank %d has exited, and other ranks wait for it in a collective call.\n",
                 rank_);
    abort_job(1);
  }
  // What a rank does next may be collective too, and must not be taken for a step of one that goes on.
  MPI_Request all_have_left = MPI_REQUEST_NULL;
  MPI_Iallreduce(&clean_up, &all_clean_up_, 1, MPI_C_BOOL, MPI_LAND, ring_, &all_have_left);
  wait_for(all_have_left);
  MPI_Comm_free(&ring_);
  return all_clean_up_;
}

void RollCall::send(Message message) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_BYTE, previous_, message, ring_, &request);
  MPI_Request_free(&request);
}

void RollCall::listen() { MPI_Irecv(nullptr, 0, MPI_BYTE, next_, MPI_ANY_TAG, ring_, &listening_); }

void RollCall::read_messages() {
  for (MPI_Status status{}; !next_has_left_ && is_complete(listening_, &status);) {
    next_has_left_ = status.MPI_TAG == farewell;
    if (next_has_left_) return;
    ++steps_of_next_;
    listen();
  }
}

}  // namespace weakform
