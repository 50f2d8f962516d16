// The CUDA driver, loaded when first needed. Whatever fails here is a BackendError.
// All work goes to one stream of the device's primary context, in order.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace weakform::device {

struct Properties {
  /// Among the visible devices.
  int number;
  std::string name;
  /// 90 for sm_90.
  int architecture;
  int multiprocessors;
  std::size_t memory_bytes;
  /// The most shared memory that a block can have, static and dynamic together.
  std::size_t shared_bytes_per_block;
  /// 13000 for CUDA 13.0.
  int driver_version;
};

/// Before the first use: takes visible device `turn`, counting round and round, and not the first.
void choose(int turn);

/// The number of the device that `choose(turn)` would take, without making it a context. Zero if there is
/// none.
int number_at(int turn);

/// Of the device in use.
const Properties& properties();

/// Why no device can be used, or nothing if one can.
std::optional<std::string> why_unavailable();

/// Waits for all that was launched.
void synchronize();

/// Bytes copied so far by this process.
struct Traffic {
  std::size_t to_device = 0;
  std::size_t to_host = 0;
};
Traffic traffic();

/// Uninitialised device memory.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);
  /// Someone else's memory, which is theirs to free.
  static Buffer borrow(void* memory);

  [[nodiscard]] void* data() const { return memory_.get(); }
  void upload(const void* from, std::size_t bytes);
  void download(void* to, std::size_t bytes) const;
  void copy(const Buffer& from, std::size_t bytes);
  void zero(std::size_t bytes);

 private:
  struct Free {
    bool borrowed;
    void operator()(void* memory) const noexcept;
  };
  std::unique_ptr<void, Free> memory_;
};

/// The calling thread's room for values on their way to or from the device, in the host's pinned memory and
/// in the device's. It is kept, and valid until the next call.
struct Staging {
  void* host;
  Buffer& device;
};
Staging staging(std::size_t bytes);

struct Grid {
  std::size_t blocks;
  int threads;
  std::size_t shared_bytes = 0;
};

/// A cubin, fatbin or PTX text, loaded. Its kernels are extern "C" and take one struct by value.
class Module {
 public:
  explicit Module(const void* image);

  [[nodiscard]] bool has(const std::string& kernel) const;

  /// Returns without waiting. A grid of no blocks does nothing.
  template <class Arguments>
  void launch(const std::string& kernel, const Grid& grid, const Arguments& arguments) const {
    launch_with(kernel, grid, &arguments);
  }

 private:
  void launch_with(const std::string& kernel, const Grid& grid, const void* arguments) const;

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weakform::device
