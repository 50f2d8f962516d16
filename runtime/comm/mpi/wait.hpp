#pragma once

#include <mpi.h>

#include <chrono>
#include <thread>

namespace weakform {

/// MPI_Wait spins. A rank that waits long, as for another to read a file or compile, leaves it the core.
template <class Condition>
void wait_until(Condition holds) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!holds()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 5ms) {
      std::this_thread::sleep_for(100us);
    } else if (waited > 20us) {
      std::this_thread::yield();
    }
  }
}

inline bool is_complete(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE) {
  int complete = 0;
  MPI_Test(&request, &complete, status);
  return complete != 0;
}

inline void wait_for(MPI_Request& request) {
  wait_until([&] { return is_complete(request); });
}

}  // namespace weakform
