#include "writes.hpp"

#include <array>
#include <cstdint>

#include <weakform/core/text.hpp>

#include "../abi.hpp"
#include "../protocol.hpp"
#include "launch.hpp"
#include "memory.hpp"

namespace emulator {
namespace {

/// Times count the barriers of all launches.
struct Write {
  std::uintptr_t address;
  std::uint64_t time : 54, thread : 10;
};

/// Addresses that fall on one entry push each other out, so a large launch may hide some faults.
std::array<Write, 1 << 18> last_writes;
std::uint64_t now = 0, launch_start = 0, block_start = 0, block_barrier = 0;
std::array<std::span<const unsigned char>, 2> shared;

Write& entry_of(std::uintptr_t address) { return last_writes[address / 4 % last_writes.size()]; }

bool is_shared(std::uintptr_t address) {
  const auto holds = [&](std::span<const unsigned char> memory) {
    return address - reinterpret_cast<std::uintptr_t>(memory.data()) < memory.size();
  };
  return holds(shared[0]) || holds(shared[1]);
}

void note_write(std::uintptr_t address) {
  const bool global = is_device_address(address);
  if (!global && !is_shared(address)) return;
  Write& last = entry_of(address);
  if (last.address == address && last.time >= (global ? launch_start : block_start)) {
    const bool in_warp = last.thread / warp_threads == threadIdx.x / warp_threads;
    const bool ordered = last.thread == threadIdx.x || last.time < (in_warp ? now : block_barrier);
    if (last.time < block_start || !ordered)
      fault(weakform::concat(running(), " wrote to ", global ? locate(address) : "a place in shared memory",
                             ", as another thread had, with no barrier between them"));
  }
  last = {address, now, threadIdx.x};
}

}  // namespace

void start_launch(std::span<const unsigned char> fixed_shared,
                  std::span<const unsigned char> dynamic_shared) {
  shared = {fixed_shared, dynamic_shared};
  launch_start = ++now;
}

void start_block() { block_barrier = block_start = ++now; }

void pass_barrier(bool of_block) {
  ++now;
  if (of_block) block_barrier = now;
}

}  // namespace emulator

// A module is compiled to call these before each store; see translate.cpp.
#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void __asan_store1_noabort(std::uintptr_t address) { emulator::note_write(address); }
void __asan_store2_noabort(std::uintptr_t address) { emulator::note_write(address); }
void __asan_store4_noabort(std::uintptr_t address) { emulator::note_write(address); }
void __asan_store8_noabort(std::uintptr_t address) { emulator::note_write(address); }
void __asan_store16_noabort(std::uintptr_t address) { emulator::note_write(address); }
void __asan_storeN_noabort(std::uintptr_t address, std::size_t /*bytes*/) { emulator::note_write(address); }
void __asan_handle_no_return() {}
void __ubsan_handle_type_mismatch_v1_abort(const void* /*source*/, std::uintptr_t address) {
  using namespace emulator;
  fault(weakform::concat(running(), " made a misaligned access to ", locate(address)));
}
}
// NOLINTEND(bugprone-reserved-identifier)
#pragma GCC visibility pop

void emulator_read_only(const void* pointer) {
  using namespace emulator;
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (const Write& last = entry_of(address); last.address == address && last.time >= launch_start)
    fault(
        weakform::concat(running(), " read ", locate(address), " with __ldg, though this launch writes it"));
}
