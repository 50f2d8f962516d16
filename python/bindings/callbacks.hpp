#pragma once

#include <weakform/runtime/mesh/mesh.hpp>

#include "bindings.hpp"

namespace weakform::python {

/// A PointFunction or a PointPredicate. The callback gets a copy of the points, which it may keep or change.
/// It is held weakly, since Python's collector cannot see a cycle that runs through C++.
template <class T>
std::function<void(const Points&, std::span<T>)> calling(const py::function& function) {
  return [weak = py::weakref(py::handle(function))](const Points& x, std::span<T> out) {
    if (x.size() == 0) return;
    const py::gil_scoped_acquire gil;
    const py::object callback = weak();
    const py::array_t<double> points({static_cast<std::size_t>(x.gdim), x.size()}, x.coordinates.data());
    const Contiguous<T> values(callback(points));
    if (static_cast<std::size_t>(values.size()) != out.size())
      throw py::value_error("wrong number of values");
    std::ranges::copy(span_of(values), out.begin());
  };
}

}  // namespace weakform::python
