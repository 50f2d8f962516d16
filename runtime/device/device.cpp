#include <weakform/runtime/device/device.hpp>

#include <atomic>
#include <limits>
#include <map>
#include <mutex>

#include <weakform/runtime/device/driver.hpp>

namespace weakform::device {
namespace {

std::atomic<std::size_t> bytes_to_device = 0;
std::atomic<std::size_t> bytes_to_host = 0;

/// CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.
constexpr int dynamic_shared_limit = 8;

std::size_t mebibytes(std::size_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

/// Gives a resource back. This fails once the driver has shut down or a kernel has faulted, and then there is
/// nothing left to give.
template <class Work>
void release(Work work) noexcept {
  const Driver& driver = Driver::get();
  if (driver.push_context(driver.context) != Status::success) return;
  work(driver);
  void* ours = nullptr;
  driver.pop_context(&ours);
}

}  // namespace

const Properties& properties() { return Driver::get().properties; }

std::optional<std::string> why_unavailable() {
  try {
    Driver::get();
    return std::nullopt;
  } catch (const BackendError& error) {
    return error.what();
  }
}

void synchronize() {
  const Current gpu;
  gpu->check(gpu->synchronize(), "a kernel");
}

Traffic traffic() { return {.to_device = bytes_to_device, .to_host = bytes_to_host}; }

Buffer::Buffer(std::size_t bytes) {
  if (bytes == 0) return;
  const Current gpu;
  void* memory = nullptr;
  const Status status = gpu->allocate(&memory, bytes);
  if (status == Status::out_of_memory) {
    std::size_t free = 0;
    std::size_t total = 0;
    gpu->memory_info(&free, &total);
    throw BackendError(gpu->properties.name, " is out of memory: ", mebibytes(bytes), " MiB are needed, and ",
                       free >> 20, " of its ", total >> 20,
                       " MiB are free. Use a smaller problem, or the openmp back end.");
  }
  gpu->check(status, "allocating memory");
  memory_.reset(memory);
}

Buffer Buffer::borrow(void* memory) {
  Buffer buffer;
  buffer.memory_ = {memory, Free{.borrowed = true}};
  return buffer;
}

void Buffer::Free::operator()(void* memory) const noexcept {
  if (!borrowed) release([&](const Driver& driver) { driver.free(memory); });
}

void Buffer::upload(const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const Current gpu;
  gpu->check(gpu->upload(data(), from, bytes), "a copy to the GPU, or a kernel before it,");
  bytes_to_device += bytes;
}

void Buffer::download(void* to, std::size_t bytes) const {
  if (bytes == 0) return;
  const Current gpu;
  gpu->check(gpu->download(to, data(), bytes), "a copy from the GPU, or a kernel before it,");
  bytes_to_host += bytes;
}

void Buffer::copy(const Buffer& from, std::size_t bytes) {
  if (bytes == 0) return;
  const Current gpu;
  gpu->check(gpu->copy(data(), from.data(), bytes), "a copy within the GPU, or a kernel before it,");
}

void Buffer::zero(std::size_t bytes) {
  if (bytes == 0) return;
  const Current gpu;
  gpu->check(gpu->fill(data(), 0, bytes), "zeroing memory, or a kernel before it,");
}

Staging staging(std::size_t bytes) {
  struct Unpin {
    void operator()(void* memory) const noexcept {
      release([&](const Driver& driver) { driver.free_pinned(memory); });
    }
  };
  thread_local std::unique_ptr<void, Unpin> host;
  thread_local Buffer device;
  thread_local std::size_t size = 0;
  if (bytes > size) {
    const Current gpu;
    device = Buffer(2 * bytes);
    void* memory = nullptr;
    gpu->check(gpu->allocate_pinned(&memory, 2 * bytes), "pinning memory");
    host.reset(memory);
    size = 2 * bytes;
  }
  return {host.get(), device};
}

struct Module::State {
  struct Kernel {
    /// Null if the module has none of that name.
    void* handle = nullptr;
    std::size_t shared_bytes_allowed = 0;
  };

  /// Call with `mutex` held.
  Kernel& find(const Current& gpu, const std::string& name) {
    if (const auto known = kernels.find(name); known != kernels.end()) return known->second;
    void* handle = nullptr;
    const Status status = gpu->find_kernel(&handle, module.get(), name.c_str());
    if (status == Status::not_found) return kernels[name];
    gpu->check(status, concat("loading kernel `", name, "`"));
    return kernels[name] = {.handle = handle};
  }

  struct Unload {
    // The driver does not promise to wait for a module's kernels before it unloads them.
    void operator()(void* module) const noexcept {
      release([&](const Driver& driver) {
        driver.synchronize();
        driver.unload_module(module);
      });
    }
  };
  std::unique_ptr<void, Unload> module;
  std::map<std::string, Kernel> kernels;
  std::mutex mutex;
};

Module::Module(const void* image) : state_(std::make_shared<State>()) {
  const Current gpu;
  void* module = nullptr;
  const Status status = gpu->load_module(&module, image);
  if (status == Status::no_binary_for_gpu) {
    const int architecture = gpu->properties.architecture;
    throw BackendError("these kernels were not compiled for ", gpu->properties.name, ", which is sm_",
                       architecture, ". Add ", architecture, " to CMAKE_CUDA_ARCHITECTURES and build again.");
  }
  gpu->check(status, "loading compiled kernels");
  state_->module.reset(module);
}

bool Module::has(const std::string& kernel) const {
  const Current gpu;
  const std::scoped_lock lock(state_->mutex);
  return state_->find(gpu, kernel).handle != nullptr;
}

void Module::launch_with(const std::string& kernel, const Grid& grid, const void* arguments) const {
  if (grid.blocks == 0) return;
  const Current gpu;
  const std::scoped_lock lock(state_->mutex);
  State::Kernel& found = state_->find(gpu, kernel);
  if (!found.handle) throw BackendError("the compiled CUDA code has no kernel `", kernel, "`");

  constexpr std::size_t max_blocks = std::numeric_limits<int>::max();
  if (grid.blocks > max_blocks) {
    throw BackendError("kernel `", kernel, "` needs ", grid.blocks, " blocks, and a GPU takes ", max_blocks);
  }
  if (grid.shared_bytes > gpu->properties.shared_bytes_per_block) {
    throw BackendError("kernel `", kernel, "` needs ", grid.shared_bytes, " bytes of shared memory, and ",
                       gpu->properties.name, " has ", gpu->properties.shared_bytes_per_block);
  }

  // More than 48 KiB, static and dynamic together, has to be asked for.
  Status status = Status::success;
  if (grid.shared_bytes > found.shared_bytes_allowed) {
    status =
        gpu->set_kernel_attribute(found.handle, dynamic_shared_limit, static_cast<int>(grid.shared_bytes));
    if (status == Status::success) found.shared_bytes_allowed = grid.shared_bytes;
  }
  if (status == Status::success) {
    status = gpu->launch(found.handle, grid.blocks, 1, 1, grid.threads, 1, 1, grid.shared_bytes, nullptr,
                         &arguments, nullptr);
  }
  if (status != Status::success) {
    gpu->check(status,
               concat("launching kernel `", kernel, "` with ", grid.blocks, " blocks of ", grid.threads,
                      " threads and ", grid.shared_bytes, " bytes of dynamic shared memory"));
  }
}

}  // namespace weakform::device
