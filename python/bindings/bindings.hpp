// weakform._core: the C++ classes as they are. The package around it converts and checks users' values, so
// that nothing here is called with the wrong type.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

namespace weakform::python {

namespace py = pybind11;

// Each is in the file of its name.
void bind_activity(py::module_& m);
void bind_adjoint(py::module_& m);
void bind_assembly(py::module_& m);
void bind_bench(py::module_& m);
void bind_data(py::module_& m);
void bind_dlpack(py::module_& m);
void bind_element_tensors(py::module_& m);
void bind_elements(py::module_& m);
void bind_exchanges(py::module_& m);
void bind_files(py::module_& m);
void bind_language(py::module_& m);
void bind_mesh(py::module_& m);
void bind_modes(py::module_& m);
void bind_operators(py::module_& m);
void bind_parallel(py::module_& m);
void bind_partition(py::module_& m);
void bind_picture(py::module_& m);
void bind_refine(py::module_& m);
void bind_solving(py::module_& m);

/// Binds functions of one type, which costs the compiler no more than one of them would.
template <class Function>
void define(py::module_& m, std::initializer_list<std::pair<const char*, Function*>> functions) {
  for (const auto& [name, function] : functions) m.def(name, function);
}

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> span_of(const Contiguous<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// A flat array over `values`, which `owner` keeps alive. It is read-only if they are const.
template <class T, class Owner>
py::array borrow(std::span<T> values, Owner owner) {
  const py::capsule base(new Owner(std::move(owner)), [](void* kept) { delete static_cast<Owner*>(kept); });
  py::array array(static_cast<py::ssize_t>(values.size()), values.data(), base);
  if (std::is_const_v<T>) array.attr("setflags")(false);
  return array;
}

template <class T>
py::array_t<T> copy_of(const std::vector<T>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

/// A flat array that takes over these values.
inline py::array adopt(std::vector<double> values) {
  const std::span<double> all(values);
  return borrow(all, std::move(values));
}

}  // namespace weakform::python
