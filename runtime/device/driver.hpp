// The part of the CUDA driver API that we use, declared here so that building needs no CUDA toolkit.
// Private to this folder.
#pragma once

#include <cstddef>
#include <string_view>

#include <weakform/core/shared_library.hpp>
#include <weakform/runtime/device/device.hpp>

namespace weakform::device {

/// CUresult. Handles and device addresses are all `void*`.
enum class Status : int { success = 0, out_of_memory = 2, no_binary_for_gpu = 209, not_found = 500 };

class Driver {
  SharedLibrary library_;

 public:
  /// The driver with the first visible GPU, or a BackendError that says why there is none.
  static const Driver& get();

  /// Turns a failure to do `what` into a BackendError.
  void check(Status status, std::string_view what) const;

  Status (*push_context)(void* context) = library_["cuCtxPushCurrent_v2"];
  Status (*pop_context)(void** context) = library_["cuCtxPopCurrent_v2"];
  Status (*synchronize)() = library_["cuCtxSynchronize"];

  Status (*memory_info)(std::size_t* free, std::size_t* total) = library_["cuMemGetInfo_v2"];
  Status (*allocate)(void** memory, std::size_t bytes) = library_["cuMemAlloc_v2"];
  Status (*free)(void* memory) = library_["cuMemFree_v2"];
  Status (*allocate_pinned)(void** memory, std::size_t bytes) = library_["cuMemAllocHost_v2"];
  Status (*free_pinned)(void* memory) = library_["cuMemFreeHost"];
  Status (*upload)(void* to, const void* from, std::size_t bytes) = library_["cuMemcpyHtoD_v2"];
  Status (*download)(void* to, const void* from, std::size_t bytes) = library_["cuMemcpyDtoH_v2"];
  Status (*copy)(void* to, const void* from, std::size_t bytes) = library_["cuMemcpyDtoD_v2"];
  Status (*fill)(void* to, unsigned char value, std::size_t bytes) = library_["cuMemsetD8_v2"];

  Status (*load_module)(void** module, const void* image) = library_["cuModuleLoadData"];
  Status (*unload_module)(void* module) = library_["cuModuleUnload"];
  Status (*find_kernel)(void** kernel, void* module, const char* name) = library_["cuModuleGetFunction"];
  Status (*set_kernel_attribute)(void* kernel, int attribute, int value) = library_["cuFuncSetAttribute"];
  Status (*launch)(void* kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream,
                   const void** parameters, void** extra) = library_["cuLaunchKernel"];

  /// The primary context, which the CUDA runtime, and so PETSc, CuPy and PyTorch, use too.
  void* context = nullptr;
  Properties properties{};

 private:
  Driver();
};

/// The driver, with our context current on this thread. Whichever was current before is then put back.
class Current {
 public:
  Current() { driver_.check(driver_.push_context(driver_.context), "entering the GPU's context"); }
  ~Current() {
    void* ours = nullptr;
    driver_.pop_context(&ours);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

  const Driver* operator->() const { return &driver_; }

 private:
  const Driver& driver_ = Driver::get();
};

}  // namespace weakform::device
