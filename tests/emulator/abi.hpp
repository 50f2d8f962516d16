// What the emulated GPU and a module that it has loaded know of each other. It includes no standard header.
#ifndef WEAKFORM_EMULATOR_ABI
#define WEAKFORM_EMULATOR_ABI

namespace emulator {

struct Dimensions {
  unsigned x, y, z;
};

/// A module exports one as `emulated_<name>` for each kernel.
struct Kernel {
  void (*call)(const void* arguments);
  unsigned argument_bytes;
  unsigned max_threads;
};

inline constexpr unsigned max_threads_per_block = 1024, warp_threads = 32;

}  // namespace emulator

#pragma GCC visibility push(default)
extern "C" {
extern emulator::Dimensions threadIdx, blockIdx, blockDim, gridDim;
extern unsigned char emulator_dynamic_shared[];
extern unsigned long long emulator_atomics;
void emulator_barrier(int line);
void emulator_warp_barrier();
void emulator_read_only(const void* address);
}
#pragma GCC visibility pop

#endif
