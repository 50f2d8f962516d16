// State that a child can use after fork(), which copies only the thread that called it.
#pragma once

#include <pthread.h>

#include <mutex>

namespace weakform {

/// The lock of `Table`, which fork() waits for, so that a child inherits the table whole and unlocked. Hold
/// it briefly, and take no other lock meanwhile.
template <class Table>
std::mutex& lock_of() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int registered = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

/// The one `State` of this process. A child starts with a new one. It is never destroyed, since threads may
/// still use it at exit.
template <class State>
State& of_this_process() {
  static auto* state = new State;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { state = new State; });
  return *state;
}

}  // namespace weakform
