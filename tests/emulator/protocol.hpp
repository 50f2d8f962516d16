// What the driver says to the emulated GPU, over a socket. The GPU is a process of its own, so neither side
// can reach the other's memory. The driver checks each call, and waits only for commands that have an answer.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace emulator {

/// A buffer lies above this, far from where Linux puts anything, so that its address faults on the host.
inline constexpr std::uint64_t first_address = std::uint64_t{1} << 45;
inline bool is_device_address(std::uint64_t address) { return address / first_address == 1; }

/// There are two GPUs, of which a process can use one. Each is an H100 with less memory.
inline constexpr int devices = 2;
inline constexpr int architecture = 90;
inline constexpr int multiprocessors = 132;
inline constexpr std::size_t memory_bytes = std::size_t{16} << 30;
inline constexpr unsigned default_shared_bytes = 48 << 10;
inline constexpr unsigned max_shared_bytes = 227 << 10;

enum class Operation : std::uint64_t {
  allocate,     // `bytes` at `target`
  free,         // `target`
  upload,       // `bytes` follow, for `target`
  download,     // answered with the `bytes` at `source`
  copy,         // `bytes` from `source` to `target`
  fill,         // `bytes` at `target` with the value `source`
  load,         // an image of `bytes` follows; answered with a Loaded
  unload,       // module `target`
  find,         // a name of `bytes` follows, in module `target`; answered with a Found
  launch,       // arguments of `bytes` follow, for kernel `target`
  synchronize,  // answered with the number of atomic operations so far
};

struct Command {
  Operation operation;
  std::uint64_t target = 0;
  std::uint64_t source = 0;
  std::uint64_t bytes = 0;
  std::uint32_t blocks = 0;
  std::uint32_t threads = 0;
  std::uint64_t shared_bytes = 0;
};

/// In both answers, a handle of 0 means failure.
struct Loaded {
  std::uint64_t module = 0;
  std::int64_t architecture = 0;
};

struct Found {
  std::uint64_t kernel = 0;
  std::uint32_t argument_bytes = 0;
  std::uint32_t max_threads = 0;
};

/// What a test can ask of libcuda.so.1, through `void emulator_counters(Counters*)`.
struct Counters {
  std::uint64_t bytes_to_device, bytes_to_host, bytes_allocated, launches, atomics;
  /// Calls that allocate or free; and calls that wait for the GPU, as those do, and copies to or from the
  /// host.
  std::uint64_t allocations, waits;
  /// Of those copied to or from the host.
  std::uint64_t pinned_bytes;
  /// The one whose context this process uses.
  std::uint64_t device;
};

/// These two give false once the other side has gone.
inline bool send_all(int socket, const void* data, std::size_t bytes) {
  for (const char* next = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(send(socket, next, bytes, MSG_NOSIGNAL));
    if (count <= 0) return false;
    next += count;
    bytes -= count;
  }
  return true;
}

inline bool receive_all(int socket, void* data, std::size_t bytes) {
  for (char* next = static_cast<char*>(data); bytes > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, next, bytes, MSG_WAITALL));
    if (count <= 0) return false;
    next += count;
    bytes -= count;
  }
  return true;
}

}  // namespace emulator
