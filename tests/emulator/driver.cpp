// The stand-in for libcuda.so.1. It checks each call as the driver does, and passes it to the emulated GPU.
#include <dlfcn.h>
#include <spawn.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <list>
#include <map>
#include <mutex>
#include <sstream>
#include <vector>

#include "image.hpp"
#include "protocol.hpp"

namespace emulator {
namespace {

using Address = std::uint64_t;

struct Function : Found {
  unsigned shared_bytes_allowed = default_shared_bytes;
};

struct Module {
  std::uint64_t handle;
  std::map<std::string, Function> functions;
};

struct Driver {
  std::mutex mutex;
  /// Anything but success is what every call returns, as after a kernel has faulted.
  std::atomic<Result> state = not_initialized;
  pid_t process = 0;
  int socket = -1;
  std::map<Address, std::size_t> buffers;
  /// Those that outlive the driver's shutdown stay its own, as they do on a GPU.
  std::list<Module> modules;
  Address next_address = first_address;
  Counters counters{};
  std::map<const char*, std::vector<char>> pinned;
  /// The ordinals of the visible devices, and the contexts of all.
  std::vector<int> visible;
  std::array<char, devices> contexts{};
  void* context_in_use = nullptr;

  Result send(const Command& command, const void* payload = nullptr) {
    if (!send_all(socket, &command, sizeof command) ||
        (payload && !send_all(socket, payload, command.bytes))) {
      state = illegal_address;
    }
    return state;
  }

  Result ask(const Command& command, const void* payload, void* answer, std::size_t bytes) {
    if (send(command, payload) == success && !receive_all(socket, answer, bytes)) state = illegal_address;
    return state;
  }

  Result synchronize() {
    return ask({Operation::synchronize}, nullptr, &counters.atomics, sizeof counters.atomics);
  }

  [[nodiscard]] bool on_device(Address start, std::size_t bytes) const {
    const auto after = buffers.upper_bound(start);
    return after != buffers.begin() && start + bytes <= std::prev(after)->first + std::prev(after)->second;
  }

  void count_copy(const void* host, std::size_t bytes, std::uint64_t& total) {
    const auto* const first = static_cast<const char*>(host);
    const auto after = pinned.upper_bound(first);
    if (after != pinned.begin() && first < std::prev(after)->first + std::prev(after)->second.size())
      counters.pinned_bytes += bytes;
    total += bytes;
    ++counters.waits;
  }

  void count_allocation() {
    ++counters.allocations;
    ++counters.waits;
  }

  bool on_host(const void* pointer) const {
    const auto address = reinterpret_cast<Address>(pointer);
    return pointer && (address < first_address || address >= next_address);
  }
};

// Never destroyed, so that calls made during exit can be told that it is too late.
Driver& driver = *new Driver();
thread_local int contexts_pushed = 0;

/// Makes a call that needs a working driver and a current context.
template <class Call>
Result in_context(Call call) {
  // A forked child cannot use its parent's driver.
  if (driver.process != getpid()) return not_initialized;
  const std::scoped_lock lock(driver.mutex);
  if (driver.state != success) return driver.state;
  return contexts_pushed > 0 ? call() : invalid_context;
}

/// As in CUDA, the list ends at the first entry that names no device.
std::vector<int> visible_devices() {
  const char* const setting = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream list(setting ? setting : "0,1");
  std::vector<int> visible;
  for (int device = 0; list >> device && device >= 0 && device < devices; list.ignore())
    visible.push_back(device);
  return visible;
}

Result start_gpu() {
  Dl_info library{};
  dladdr(&first_address, &library);
  std::string program = std::filesystem::path(library.dli_fname).replace_filename("emulated_gpu");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return no_device;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  const std::array<char*, 2> arguments{program.data(), nullptr};
  const int error = posix_spawn(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  driver.socket = ends[0];
  driver.process = getpid();
  std::atexit([] { driver.state = deinitialized; });
  return error == 0 ? success : no_device;
}

template <class T, class Value>
Result give(T* out, Value value) {
  *out = value;
  return success;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void emulator_counters(Counters* counters) {
  const std::scoped_lock lock(driver.mutex);
  if (driver.state == success) driver.synchronize();
  *counters = driver.counters;
}

Result cuGetErrorString(Result result, const char** text) {
  switch (result) {
    case invalid_value: return give(text, "invalid argument");
    case out_of_memory: return give(text, "out of memory");
    case not_initialized: return give(text, "initialization error");
    case deinitialized: return give(text, "driver shutting down");
    case no_device: return give(text, "no CUDA-capable device is detected");
    case invalid_image: return give(text, "device kernel image is invalid");
    case invalid_context: return give(text, "invalid device context");
    case illegal_address: return give(text, "an illegal memory access was encountered");
    default: *text = nullptr; return invalid_value;
  }
}

Result cuInit(unsigned /*flags*/) {
  const std::scoped_lock lock(driver.mutex);
  if (driver.process != 0) return driver.state;
  driver.visible = visible_devices();
  if (driver.visible.empty()) return no_device;
  driver.state = start_gpu();
  return driver.state;
}

Result cuDriverGetVersion(int* version) { return give(version, 13000); }
Result cuDeviceGetCount(int* count) { return give(count, static_cast<int>(driver.visible.size())); }
Result cuDeviceGet(int* device, int ordinal) {
  return ordinal >= 0 && ordinal < std::ssize(driver.visible) ? give(device, driver.visible[ordinal])
                                                              : invalid_device;
}
Result cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return give(bytes, memory_bytes); }

Result cuDeviceGetName(char* name, int capacity, int /*device*/) {
  std::snprintf(name, capacity, "Emulated GPU");
  return success;
}

Result cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  switch (attribute) {
    case 16: return give(value, multiprocessors);
    case 75: return give(value, architecture / 10);
    case 76: return give(value, architecture % 10);
    case 97: return give(value, max_shared_bytes);
    default: return not_supported;
  }
}

Result cuDevicePrimaryCtxRetain(void** context, int device) {
  char* const own = &driver.contexts.at(device);
  if (driver.context_in_use && driver.context_in_use != own) return not_supported;
  driver.context_in_use = own;
  driver.counters.device = device;
  return give(context, own);
}

Result cuCtxPushCurrent_v2(void* context) {
  if (driver.state == deinitialized) return deinitialized;
  return context == driver.context_in_use ? give(&contexts_pushed, contexts_pushed + 1) : invalid_context;
}

Result cuCtxPopCurrent_v2(void** context) {
  if (contexts_pushed == 0) return invalid_context;
  --contexts_pushed;
  return give(context, driver.context_in_use);
}

Result cuCtxSynchronize() {
  return in_context([] {
    ++driver.counters.waits;
    return driver.synchronize();
  });
}

Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *total = memory_bytes;
  return in_context([&] { return give(free, memory_bytes - driver.counters.bytes_allocated); });
}

Result cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return in_context([&] {
    if (bytes == 0) return invalid_value;
    if (bytes > memory_bytes - driver.counters.bytes_allocated) return out_of_memory;
    // A buffer ends exactly where its pages do, before a gap. No address is used twice.
    constexpr Address gap = 1 << 20;
    driver.next_address += (bytes / gap + 2) * gap;
    *address = driver.next_address - bytes;
    driver.buffers[*address] = bytes;
    driver.counters.bytes_allocated += bytes;
    driver.count_allocation();
    return driver.send({.operation = Operation::allocate, .target = *address, .bytes = bytes});
  });
}

Result cuMemFree_v2(Address address) {
  return in_context([&] {
    const auto buffer = driver.buffers.extract(address);
    if (!buffer) return invalid_value;
    driver.counters.bytes_allocated -= buffer.mapped();
    driver.count_allocation();
    return driver.send({.operation = Operation::free, .target = address});
  });
}

Result cuMemAllocHost_v2(void** memory, std::size_t bytes) {
  return in_context([&] {
    std::vector<char> room(bytes);
    char* const first = room.data();
    driver.pinned[first] = std::move(room);
    driver.count_allocation();
    return give(memory, first);
  });
}

Result cuMemFreeHost(void* memory) {
  return in_context([&] {
    driver.count_allocation();
    return driver.pinned.erase(static_cast<char*>(memory)) == 1 ? success : invalid_value;
  });
}

Result cuMemcpyHtoD_v2(Address to, const void* from, std::size_t bytes) {
  return in_context([&] {
    if (!driver.on_device(to, bytes) || !driver.on_host(from)) return invalid_value;
    driver.count_copy(from, bytes, driver.counters.bytes_to_device);
    return driver.send({.operation = Operation::upload, .target = to, .bytes = bytes}, from);
  });
}

Result cuMemcpyDtoH_v2(void* to, Address from, std::size_t bytes) {
  return in_context([&] {
    if (!driver.on_host(to) || !driver.on_device(from, bytes)) return invalid_value;
    driver.count_copy(to, bytes, driver.counters.bytes_to_host);
    return driver.ask({.operation = Operation::download, .source = from, .bytes = bytes}, nullptr, to, bytes);
  });
}

Result cuMemcpyDtoD_v2(Address to, Address from, std::size_t bytes) {
  return in_context([&] {
    if (!driver.on_device(to, bytes) || !driver.on_device(from, bytes)) return invalid_value;
    return driver.send({Operation::copy, to, from, bytes});
  });
}

Result cuMemsetD8_v2(Address to, unsigned char value, std::size_t bytes) {
  return in_context([&] {
    return driver.on_device(to, bytes) ? driver.send({Operation::fill, to, value, bytes}) : invalid_value;
  });
}

Result cuModuleLoadData(void** module, const void* image) {
  std::string library;
  if (const Result result = library_of(image, library); result != success) return result;
  return in_context([&] {
    Loaded loaded;
    driver.ask({.operation = Operation::load, .bytes = library.size()}, library.data(), &loaded,
               sizeof loaded);
    if (driver.state != success) return driver.state.load();
    if (!loaded.module) return invalid_image;
    if (!runs_here(loaded.architecture)) return no_binary_for_gpu;
    return give(module, &driver.modules.emplace_back(Module{loaded.module, {}}));
  });
}

Result cuModuleUnload(void* handle) {
  return in_context([&] {
    const Result result = driver.send({Operation::unload, static_cast<Module*>(handle)->handle});
    driver.modules.remove_if([&](const Module& module) { return &module == handle; });
    return result;
  });
}

Result cuModuleGetFunction(void** function, void* handle, const char* name) {
  return in_context([&] {
    Module& module = *static_cast<Module*>(handle);
    Found& found = module.functions[name];
    driver.ask({Operation::find, module.handle, 0, std::string_view(name).size()}, name, &found,
               sizeof found);
    if (driver.state != success) return driver.state.load();
    return found.kernel ? give(function, &module.functions[name]) : not_found;
  });
}

Result cuFuncSetAttribute(void* function, int attribute, int value) {
  constexpr int dynamic_shared_limit = 8;
  return in_context([&] {
    if (attribute != dynamic_shared_limit) return not_supported;
    if (static_cast<unsigned>(value) > max_shared_bytes) return invalid_value;
    return give(&static_cast<Function*>(function)->shared_bytes_allowed, value);
  });
}

Result cuLaunchKernel(void* handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream,
                      void** parameters, void** extra) {
  return in_context([&] {
    const Function& function = *static_cast<Function*>(handle);
    if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || stream || extra)
      return not_supported;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > function.max_threads ||
        shared_bytes > function.shared_bytes_allowed) {
      return invalid_value;
    }
    ++driver.counters.launches;
    return driver.send(
        {Operation::launch, function.kernel, 0, function.argument_bytes, blocks, threads, shared_bytes},
        parameters[0]);
  });
}
}
#pragma GCC visibility pop

}  // namespace emulator
