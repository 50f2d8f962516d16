// CUDA C++ for the host compiler. This comes before each source; translate.cpp does what macros cannot.
#include "abi.hpp"

#define __CUDACC__ 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

// Blocks run one at a time, and all their threads on one of the host's. So a module's thread-local segment
// can be its shared memory, which the GPU finds there and poisons for each block.
#define __shared__ thread_local

extern "C" {
double sqrt(double), cbrt(double), exp(double), exp2(double), expm1(double), log(double), log2(double);
double log10(double), log1p(double), erf(double), erfc(double), tgamma(double), lgamma(double);
double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double);
double sinh(double), cosh(double), tanh(double), asinh(double), acosh(double), atanh(double);
double fabs(double), floor(double), ceil(double), trunc(double), round(double), rint(double);
double j0(double), j1(double), jn(int, double), y0(double), y1(double), yn(int, double);
double pow(double, double), atan2(double, double), hypot(double, double), fmod(double, double);
double fmin(double, double), fmax(double, double), copysign(double, double), fma(double, double, double);
}

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline int abs(int x) { return __builtin_abs(x); }
inline double abs(double x) { return fabs(x); }

#define EMULATOR_OVERLOADS(T)                      \
  inline T min(T a, T b) { return a < b ? a : b; } \
  inline T max(T a, T b) { return a < b ? b : a; }
EMULATOR_OVERLOADS(int)
EMULATOR_OVERLOADS(unsigned)
EMULATOR_OVERLOADS(long long)
EMULATOR_OVERLOADS(double)
#undef EMULATOR_OVERLOADS

template <class T>
T __ldg(const T* address) {
  emulator_read_only(address);
  return *address;
}

template <class T>
__attribute__((no_sanitize("kernel-address"), noinline)) T atomicAdd(T* address, decltype(T{}) value) {
  ++emulator_atomics;
  const T old = *address;
  *address += value;
  return old;
}

inline void __syncthreads(int line = __builtin_LINE()) { emulator_barrier(line); }
inline void __syncwarp() { emulator_warp_barrier(); }

namespace emulator {

struct DynamicShared {
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(emulator_dynamic_shared);
  }
};

template <class Arguments>
Arguments arguments_of(void (*)(Arguments));

/// Takes the arguments of __launch_bounds__.
template <auto kernel>
constexpr Kernel describe(unsigned max_threads = max_threads_per_block, unsigned /*min_blocks*/ = 0) {
  using Arguments = decltype(arguments_of(kernel));
  static_assert(sizeof(Arguments) <= 4096, "older GPUs take at most 4096 bytes of arguments");
  return {[](const void* arguments) { kernel(*static_cast<const Arguments*>(arguments)); }, sizeof(Arguments),
          max_threads};
}

}  // namespace emulator

extern "C" const int emulator_architecture = __CUDA_ARCH__ / 10;
