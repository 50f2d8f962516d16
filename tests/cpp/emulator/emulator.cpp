// The emulator has to catch what a GPU would punish. A fault ends it for good, so each case runs in a new
// process.
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <csignal>
#include <cstring>
#include <iostream>

#include <weakform/compiler/jit/jit.hpp>
#include <weakform/compiler/jit/system.hpp>
#include <weakform/core/shared_library.hpp>
#include <weakform/runtime/device/array.hpp>

#include "../../emulator/protocol.hpp"

using namespace weakform;
using Catch::Matchers::ContainsSubstring;

namespace {

/// All that `work` and the emulator print, with the error or the signal that ends it.
template <class Work>
std::string outcome(Work work) {
  const jit::WorkFolder folder(std::filesystem::temp_directory_path());
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    if (!std::freopen((folder / "log").c_str(), "a", stderr)) _exit(1);
    try {
      work();
    } catch (const BackendError& error) {
      std::cerr << error.what();
    }
    std::fflush(stderr);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return *jit::read_file(folder / "log") + (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
}

device::Module kernel_of(const std::string& body, int architecture = 90) {
  const std::string source =
      "struct A { double* x; };\nextern \"C\" __global__ void k(const A a) {\n" + body + "\n}";
  return device::Module(jit::compile_cuda(source, architecture).data());
}

/// Runs a kernel with `a.x` as three zeros, and prints them.
void run(const std::string& body, const device::Grid& grid = {1, 1}) {
  Array<double> x(3);
  x.zero();
  kernel_of(body).launch("k", grid, x.modify(Memory::device).data());
  std::cerr << join(x.read(), " ");
}

std::string outcome_of(const std::string& body, const device::Grid& grid = {1, 1}, int seed = 0) {
  return outcome([&] {
    setenv("WEAKFORM_EMULATOR_SEED", concat(seed).c_str(), 1);
    run(body, grid);
  });
}

}  // namespace

TEST_CASE("an access outside a buffer is a fault") {
  CHECK(outcome_of("a.x[2] = 1;") == "0 0 1");
  CHECK_THAT(outcome_of("atomicAdd(a.x, a.x[threadIdx.x]);", {1, 4}),
             ContainsSubstring("kernel k, block 0, thread 3, accessed byte 24 of a buffer of 24 bytes") &&
                 ContainsSubstring("an illegal memory access was encountered (CUDA error 700)"));
  CHECK_THAT(outcome_of("a.x[-1] = 1;"), ContainsSubstring("wrote before the start of a buffer of 24 bytes"));
  CHECK_THAT(outcome_of("extern __shared__ int s[]; s[2] = 0;", {1, 1, 8}),
             ContainsSubstring("past its 8 bytes of dynamic shared"));
}

TEST_CASE("host and device cannot reach each other's memory") {
  const auto write_to = [](void* address) {
    kernel_of("a.x[0] = 1;").launch("k", {1, 1}, address);
    device::synchronize();
  };
  CHECK_THAT(outcome([&] { write_to(std::make_unique<double>().get()); }), ContainsSubstring("in no buffer"));
  CHECK_THAT(outcome([&] {
               void* freed = device::Buffer(8).data();
               const device::Buffer next(8);
               write_to(freed);
             }),
             ContainsSubstring("in no buffer"));
  CHECK(outcome([] { std::cerr << *static_cast<double*>(device::Buffer(8).data()); }) == strsignal(SIGSEGV));
  CHECK_THAT(outcome([] { device::Buffer(8).zero(9); }), ContainsSubstring("invalid argument"));
}

TEST_CASE("memory starts poisoned") {
  CHECK(outcome([] {
          Array<double> x(2);
          x.overwrite(Memory::device);
          std::cerr << join(x.read(), " ");
        }) == "nan nan");
  CHECK(outcome_of(R"(__shared__ double fixed; extern __shared__ double dynamic[];
                      atomicAdd(a.x, isnan(fixed)); atomicAdd(a.x + 1, isnan(dynamic[0])); __syncthreads(); fixed = dynamic[0] = 0;)",
                   {5, 1, 8}) == "5 5 0");
}

TEST_CASE("the seed decides the order of blocks and threads") {
  const std::string last = R"(const double place = atomicAdd(a.x + 2, 1);
                              if (place == 0) a.x[0] = blockIdx.x;
                              if (place == 70) a.x[1] = threadIdx.x;)";
  CHECK(outcome_of(last, {50, 64}, 1) == outcome_of(last, {50, 64}, 1));
  CHECK(outcome_of(last, {50, 64}, 1) != outcome_of(last, {50, 64}, 2));
}

TEST_CASE("a barrier that is missing or divergent shows") {
  const auto with = [](const char* barrier) {
    return outcome_of(concat("__shared__ double s[32]; s[threadIdx.x] = 1; ", barrier,
                             " atomicAdd(a.x, s[31 - threadIdx.x]);"),
                      {1, 32});
  };
  CHECK(with("__syncthreads();") == "32 0 0");
  CHECK(with("") == "nan 0 0");
  CHECK(with("if (threadIdx.x % 2) return; __syncthreads();") == "16 0 0");
  CHECK_THAT(with("if (threadIdx.x % 2) __syncthreads();\nelse __syncthreads();"),
             ContainsSubstring("and another at that on line"));
}

TEST_CASE("two threads that write one address need a barrier between them") {
  const auto race = ContainsSubstring("as another thread had, with no barrier between them");
  const auto in_turn = [](const char* place, int second, const char* barrier) {
    return outcome_of(concat("extern __shared__ double s[]; if (threadIdx.x == 0) ", place, " = 1; ", barrier,
                             " if (threadIdx.x == ", second, ") ", place, " = 2;"),
                      {1, 64, 8});
  };
  CHECK_THAT(in_turn("s[0]", 1, ""), race);
  CHECK(in_turn("s[0]", 1, "__syncwarp();") == "0 0 0");
  CHECK_THAT(in_turn("a.x[0]", 32, "__syncwarp();"), race);
  CHECK(in_turn("a.x[0]", 32, "__syncthreads();") == "2 0 0");
  CHECK_THAT(outcome_of("__syncthreads(); a.x[1] += 1;", {2, 1}), race);
}

TEST_CASE("a misaligned access is a fault, and so is __ldg of what the launch has written") {
  CHECK_THAT(outcome_of("a.x[2] = *(double*)((char*)a.x + 4 * blockDim.x);"),
             ContainsSubstring("misaligned access to byte 4"));
  CHECK_THAT(outcome_of("a.x[0] = 1; a.x[1] = __ldg(a.x);"), ContainsSubstring("with __ldg"));
}

TEST_CASE("bytes, launches and atomics are counted") {
  CHECK(outcome([] {
          run("atomicAdd(a.x, 1);", {2, 3});
          void (*get)(emulator::Counters*) = SharedLibrary("libcuda.so.1")["emulator_counters"];
          emulator::Counters counters{};
          get(&counters);
          std::cerr << "; "
                    << join(std::array{counters.bytes_to_device, counters.bytes_to_host,
                                       counters.bytes_allocated, counters.launches, counters.atomics});
        }) == "6 0 0; 24, 24, 0, 1, 6");
}

TEST_CASE("code for another GPU, or no GPU at all, gives one message") {
  CHECK_THAT(outcome([] { kernel_of("", 80); }),
             ContainsSubstring("not compiled for Emulated GPU, which is sm_90"));
  CHECK_THAT(
      outcome([] {
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
        std::cerr << *device::why_unavailable();
      }),
      ContainsSubstring("needs an NVIDIA GPU, but the driver says: no CUDA-capable device is detected"));
}
