#include "launch.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include <weakform/compiler/jit/system.hpp>
#include <weakform/core/text.hpp>

#include "memory.hpp"
#include "writes.hpp"

/// Poison after the dynamic shared memory that was asked for, in which a write past its end shows.
constexpr std::size_t shared_margin = 2048;

emulator::Dimensions threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim{1, 1, 1}, gridDim{1, 1, 1};
alignas(16) unsigned char emulator_dynamic_shared[emulator::max_shared_bytes + shared_margin];
unsigned long long emulator_atomics = 0;

namespace emulator {
namespace {

using weakform::concat;

/// A stack on which threads run. One fibre runs thread after thread until one of them waits at a barrier, so
/// a kernel with no barrier needs only one.
struct Fibre {
  void* resume[5];
  unsigned thread;
};

std::minstd_rand shuffler(std::hash<std::string>{}(weakform::jit::environment("WEAKFORM_EMULATOR_SEED")));

const LoadedKernel* kernel = nullptr;
const void* arguments = nullptr;
std::vector<unsigned> threads_to_start;
std::vector<Fibre*> idle, waiting, waiting_for_warp;
int barrier_line = 0;

Fibre scheduler;
Fibre* current = &scheduler;

// Unlike swapcontext, these builtins make no system call. They cannot be in one function.
[[noreturn, gnu::noinline]] void jump_to_current() { __builtin_longjmp(current->resume, 1); }

[[gnu::noinline]] void switch_to(Fibre* next, const ucontext_t* start = nullptr) {
  if (__builtin_setjmp(current->resume)) return;
  current = next;
  if (start) setcontext(start);
  jump_to_current();
}

void run_threads() {
  for (;;) {
    while (!threads_to_start.empty()) {
      threadIdx.x = current->thread = threads_to_start.back();
      threads_to_start.pop_back();
      kernel->code->call(arguments);
    }
    idle.push_back(current);
    switch_to(&scheduler);
  }
}

void enter_free_fibre() {
  if (!idle.empty()) {
    Fibre* fibre = idle.back();
    idle.pop_back();
    return switch_to(fibre);
  }
  // A GPU gives a thread at most 512 KiB, and code that is barely optimised needs more.
  constexpr std::size_t stack_bytes = 4 << 20;
  constexpr std::size_t guard_bytes = 1 << 20;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_size = stack_bytes;
  start.uc_stack.ss_sp = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mprotect(start.uc_stack.ss_sp, guard_bytes, PROT_NONE) != 0)
    fault("the host has no room for a thread's stack");
  makecontext(&start, run_threads, 0);
  switch_to(new Fibre(), &start);
}

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, shuffler);
  return numbers;
}

void require_whole_warps() {
  const auto warps_of = [](const std::vector<Fibre*>& fibres) {
    std::uint32_t warps = 0;
    for (const Fibre* fibre : fibres) warps |= 1U << fibre->thread / warp_threads;
    return warps;
  };
  if ((warps_of(waiting) & warps_of(waiting_for_warp)) != 0)
    fault(concat("in kernel ", kernel->name,
                 ", a thread waits at __syncwarp and another of its warp at __syncthreads"));
}

void run_block() {
  start_block();
  threads_to_start = shuffled(blockDim.x);
  while (!threads_to_start.empty()) enter_free_fibre();
  // As on a GPU since Volta, a barrier does not wait for threads that have returned.
  while (!waiting.empty() || !waiting_for_warp.empty()) {
    const bool whole_block = waiting_for_warp.empty();
    if (!whole_block) require_whole_warps();
    pass_barrier(whole_block);
    std::vector<Fibre*> released = std::exchange(whole_block ? waiting : waiting_for_warp, {});
    std::ranges::shuffle(released, shuffler);
    for (Fibre* fibre : released) {
      threadIdx.x = fibre->thread;
      switch_to(fibre);
    }
  }
}

/// The C library's entry to a module's thread-local segment, from the ELF ABI.
struct ThreadLocal {
  std::size_t module, offset;
};
extern "C" unsigned char* __tls_get_addr(ThreadLocal*);

std::span<unsigned char> static_shared_memory(void* module) {
  ThreadLocal segment{};
  dlinfo(module, RTLD_DI_TLS_MODID, &segment.module);
  if (segment.module == 0) return {};
  std::pair<std::size_t, std::size_t> id_and_bytes{segment.module, 0};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        auto& [id, bytes] = *static_cast<decltype(id_and_bytes)*>(data);
        for (const auto& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          if (library->dlpi_tls_modid == id && header.p_type == PT_TLS) bytes = header.p_memsz;
        }
        return static_cast<int>(bytes != 0);
      },
      &id_and_bytes);
  return {__tls_get_addr(&segment), id_and_bytes.second};
}

}  // namespace

void launch(const LoadedKernel& launched, const Command& command, const void* its_arguments) {
  kernel = &launched;
  arguments = its_arguments;
  gridDim.x = command.blocks;
  blockDim.x = command.threads;
  const std::span fixed = static_shared_memory(launched.module);
  const std::span dynamic(emulator_dynamic_shared, command.shared_bytes + shared_margin);
  start_launch(fixed, dynamic);
  for (const unsigned block : shuffled(command.blocks)) {
    blockIdx.x = block;
    poison(fixed);
    poison(dynamic);
    run_block();
    if (!is_poisoned(dynamic.last(shared_margin))) {
      fault(concat("kernel ", launched.name, " wrote past its ", command.shared_bytes,
                   " bytes of dynamic shared memory"));
    }
  }
  kernel = nullptr;
}

std::string running() {
  if (!kernel) return "the emulator itself";
  return concat("kernel ", kernel->name, ", block ", blockIdx.x, ", thread ", threadIdx.x, ",");
}

}  // namespace emulator

void emulator_barrier(int line) {
  using namespace emulator;
  if (!waiting.empty() && line != barrier_line) {
    fault(concat(running(), " waits at the barrier on line ", line, ", and another at that on line ",
                 barrier_line));
  }
  barrier_line = line;
  waiting.push_back(current);
  switch_to(&scheduler);
}

void emulator_warp_barrier() {
  using namespace emulator;
  waiting_for_warp.push_back(current);
  switch_to(&scheduler);
}
