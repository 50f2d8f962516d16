// Device arrays as DLPack capsules, for CuPy, PyTorch and their like. NumPy makes those of host arrays.
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/linalg/vector.hpp>
#include <weakform/runtime/space/function.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

// The layouts that version 1 of the protocol fixes.

struct Tensor {
  void* data;
  std::int32_t device_type, device_number;
  std::int32_t rank;
  std::uint8_t type_code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char* name = "dltensor";
  Tensor tensor;
  void* owner;
  void (*release)(Unversioned*);
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  std::uint32_t major, minor;
  void* owner;
  void (*release)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

constexpr std::int32_t cuda_device = 2;
constexpr std::uint8_t integer_code = 0, float_code = 2;
constexpr std::uint64_t read_only_flag = 1, copied_flag = 2;

/// The first entries of an array: values, or else indices, which are read-only.
struct DeviceArray {
  std::shared_ptr<Storage> storage;
  std::int64_t size;
  bool indices = false;
};

/// What a consumer holds until it calls `release`.
template <class Managed>
struct Loan {
  explicit Loan(const DeviceArray& lent) : array(lent) {
    managed.tensor = {.data = nullptr,
                      .device_type = cuda_device,
                      .device_number = device::properties().number,
                      .rank = 1,
                      .type_code = array.indices ? integer_code : float_code,
                      .bits = static_cast<std::uint8_t>(array.indices ? 32 : 64),
                      .lanes = 1,
                      .shape = &array.size,
                      .strides = &stride,
                      .byte_offset = 0};
    managed.tensor.data = array.indices ? const_cast<void*>(array.storage->read(Memory::device))
                                        : array.storage->expose_on_device();
    managed.owner = this;
    managed.release = [](Managed* returned) {
      // It may be called from any thread, and the GIL is what guards a Storage.
      if (!Py_IsInitialized()) return;
      const py::gil_scoped_acquire gil;
      delete static_cast<Loan*>(returned->owner);
    };
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (!array.indices) array.storage->withdraw_from_device();
  }

  DeviceArray array;
  std::int64_t stride = 1;
  Managed managed{};
};

template <class Managed>
py::capsule lend(const DeviceArray& array, std::uint64_t flags) {
  Managed& managed = (new Loan<Managed>(array))->managed;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.major = 1;
    managed.flags = flags;
  }
  // A consumer renames the capsule as it takes the loan over.
  return py::capsule(&managed, Managed::name, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Managed::name)) return;
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
    unused->release(unused);
  });
}

py::capsule capsule_of(DeviceArray array, bool versioned, bool copy) {
  if (copy) {
    const auto original = std::exchange(array.storage, std::make_shared<Storage>(array.storage->bytes()));
    array.storage->copy(*original);
  }
  const std::uint64_t flags = copy ? copied_flag : array.indices ? read_only_flag : 0;
  return versioned ? lend<Versioned>(array, flags) : lend<Unversioned>(array, flags);
}

template <class Holder>
DeviceArray values_of(const Holder& holder) {
  // A part has no array, and asking for it says so.
  if constexpr (std::is_same_v<Holder, Function>)
    if (!holder.space().path().empty()) static_cast<void>(holder.array());
  return {holder.values().storage(), holder.space().dofmap().owned_size()};
}

}  // namespace

void bind_dlpack(py::module_& m) {
  py::class_<DeviceArray>(m, "DeviceArray")
      .def(py::init(&values_of<Function>))
      .def(py::init(&values_of<Vector>))
      .def_readonly("size", &DeviceArray::size)
      .def("is_current", [](const DeviceArray& array) { return array.storage->is_current_on_device(); })
      .def("capsule", &capsule_of);
  m.def("device_csr", [](const Matrix& A) {
    const auto& [row_starts, columns] = A.scalar_pattern();
    return py::make_tuple(DeviceArray{A.values().storage(), A.num_entries()},
                          DeviceArray{columns.storage(), A.num_entries(), true},
                          DeviceArray{row_starts.storage(), A.owned_shape()[0] + 1, true});
  });
  m.def("device_number", [] { return device::properties().number; });
}

}  // namespace weakform::python
