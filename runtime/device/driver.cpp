#include <weakform/runtime/device/driver.hpp>

#include <array>

namespace weakform::device {
namespace {

/// From CUdevice_attribute.
enum class Attribute : int { multiprocessors = 16, major = 75, minor = 76, shared_bytes_per_block = 97 };

[[noreturn]] void refuse(std::string_view cause) {
  throw BackendError("the cuda back end needs an NVIDIA GPU, but ", cause,
                     ". Use the openmp back end, or run where `nvidia-smi` lists a GPU.");
}

SharedLibrary load_driver() {
  SharedLibrary library("libcuda.so.1");
  if (!library) refuse(concat("no driver was found (", library.failure(), ")"));
  return library;
}

std::string describe(const SharedLibrary& library, Status status) {
  Status (*error_string)(Status, const char**) = library["cuGetErrorString"];
  const char* text = nullptr;
  error_string(status, &text);
  return concat(text ? text : "unknown error", " (CUDA error ", static_cast<int>(status), ")");
}

int chosen_turn = 0;

}  // namespace

void choose(int turn) { chosen_turn = turn; }

int number_at(int turn) {
  if (turn == 0) return 0;
  static const SharedLibrary library("libcuda.so.1");
  if (!library) return 0;
  Status (*initialise)(unsigned flags) = library["cuInit"];
  Status (*get_count)(int* count) = library["cuDeviceGetCount"];
  int count = 0;
  if (initialise(0) == Status::success) get_count(&count);
  return turn % std::max(count, 1);
}

Driver::Driver() : library_(load_driver()) {
  Status (*initialise)(unsigned flags) = library_["cuInit"];
  Status (*get_version)(int* version) = library_["cuDriverGetVersion"];
  Status (*get_device)(int* device, int ordinal) = library_["cuDeviceGet"];
  Status (*get_name)(char* name, int capacity, int device) = library_["cuDeviceGetName"];
  Status (*get_memory)(std::size_t* bytes, int device) = library_["cuDeviceTotalMem_v2"];
  Status (*get_attribute)(int* value, Attribute, int device) = library_["cuDeviceGetAttribute"];
  Status (*retain_context)(void** context, int device) = library_["cuDevicePrimaryCtxRetain"];

  const auto require = [&](Status status) {
    if (status != Status::success) refuse(concat("the driver says: ", describe(library_, status)));
  };
  int device = 0;
  require(initialise(0));
  properties.number = number_at(chosen_turn);
  require(get_device(&device, properties.number));
  require(retain_context(&context, device));

  const auto attribute = [&](Attribute which) {
    int value = 0;
    require(get_attribute(&value, which, device));
    return value;
  };
  std::array<char, 256> name{};
  require(get_name(name.data(), name.size() - 1, device));
  properties.name = name.data();
  properties.architecture = 10 * attribute(Attribute::major) + attribute(Attribute::minor);
  properties.multiprocessors = attribute(Attribute::multiprocessors);
  properties.shared_bytes_per_block = attribute(Attribute::shared_bytes_per_block);
  require(get_memory(&properties.memory_bytes, device));
  require(get_version(&properties.driver_version));
}

const Driver& Driver::get() {
  // Never destroyed: buffers in static objects, or held by Python, are freed after it would have been.
  static const Driver* const driver = new Driver();
  return *driver;
}

void Driver::check(Status status, std::string_view what) const {
  if (status == Status::success) return;
  throw BackendError(what, " failed on ", properties.name, ": ", describe(library_, status));
}

}  // namespace weakform::device
