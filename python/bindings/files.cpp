// Mesh files, output and checkpoints.
#include <pybind11/complex.h>

#include <list>

#include <weakform/runtime/io/checkpoint.hpp>
#include <weakform/runtime/io/fields.hpp>
#include <weakform/runtime/io/read_mesh.hpp>
#include <weakform/runtime/io/time_series.hpp>
#include <weakform/runtime/io/write.hpp>
#include <weakform/runtime/mesh/ordering.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

using RealArray = const Contiguous<double>&;
using IntegerArray = const Contiguous<std::int64_t>&;

/// Python's exception as one of ours, which can be raised on every rank.
MeshFile parse_with(const py::function& parse) {
  const py::gil_scoped_acquire gil;
  try {
    return std::move(parse().cast<MeshFile&>());
  } catch (const py::error_already_set& error) {
    const py::module_ errors = py::module_::import("weakform._errors");
    const std::string message = py::bytes(py::str(error.value()).attr("encode")("utf-8", "backslashreplace"));
    if (error.matches(errors.attr("MeshError"))) throw MeshError(message);
    if (error.matches(errors.attr("BackendError"))) throw BackendError(message);
    throw;
  }
}

/// They go back with the result, for Python to issue once the ranks no longer wait for each other.
struct Warnings {
  std::vector<std::string> messages;

  Warn collect() {
    return [this](const std::string& message) { messages.push_back(message); };
  }
  [[nodiscard]] std::vector<py::bytes> as_bytes() const { return {messages.begin(), messages.end()}; }
};

void bind_reading(py::module_& m) {
  py::class_<MeshFile>(m, "MeshFile")
      .def(py::init([](RealArray points, bool repeats_cells) {
        const auto x = span_of(points);
        return MeshFile{NodeOrder::vtk, {x.begin(), x.end()}, {}, repeats_cells};
      }))
      .def("add_elements",
           [](MeshFile& file, const std::string& figure, IntegerArray nodes, const MeshFile::Groups& groups) {
             return file.add_elements(figure, static_cast<int>(nodes.shape(1)), span_of(nodes), groups);
           })
      .def("add_name", [](MeshFile& file, int dimension, int number,
                          const std::string& name) { file.group_names.insert({dimension, number, name}); })
      .def("add_empty_group",
           [](MeshFile& file, int dimension, const Tag& tag) { file.empty_groups.emplace(dimension, tag); })
      .def("add_node_set", [](MeshFile& file, const std::string& name,
                              IntegerArray nodes) { file.add_node_set(name, span_of(nodes)); })
      .def("add_view", [](MeshFile& file, const std::string& name, const Shape& shape, RealArray values,
                          std::optional<std::int64_t> first_element) {
        file.add_view(name, shape, span_of(values), first_element);
      });

  m.def("read_mesh", [](const std::string& path, const std::optional<py::function>& parse, bool simplices,
                        const std::string& ordering, const std::string& weights,
                        const std::string& coefficient) {
    Warnings warnings;
    const ReadOptions options{
        simplices, ordering_named(ordering), {edge_weights_named(weights), coefficient}, warnings.collect()};
    const Mesh mesh = [&] {
      const py::gil_scoped_release release;
      return parse ? read_mesh(path, [&] { return parse_with(*parse); }, options) : read_mesh(path, options);
    }();
    return std::pair(mesh, warnings.as_bytes());
  });
  m.def("fields", &fields);
  m.def("node_function", [](const Mesh& mesh, RealArray values, const Shape& shape, const std::string& name) {
    return node_function(mesh, span_of(values), shape, name);
  });
  m.def("cell_function", [](const Mesh& mesh, RealArray values, const Shape& shape, const std::string& name) {
    return cell_function(mesh, span_of(values), shape, name);
  });
}

void bind_output(py::module_& m) {
  using Functions = const std::vector<Function>&;
  m.def("write", [](const std::string& path, Functions functions) { write(path, functions); });
  m.def("write_mesh", [](const std::string& path, const Mesh& mesh) {
    Warnings warnings;
    write(path, mesh, warnings.collect());
    return warnings.as_bytes();
  });
  m.def("replace_files", [](const std::map<std::string, std::string>& contents) {
    std::list<PendingFile> files;
    for (const auto& [path, bytes] : contents) {
      files.emplace_back(Ranks(), path).write(0, bytes);
      files.back().close();
    }
    for (PendingFile& file : files) file.commit();
  });
  py::class_<TimeSeries>(m, "TimeSeries")
      .def(py::init([](const std::string& path, bool append) {
        return std::make_unique<TimeSeries>(path,
                                            append ? TimeSeries::Mode::append : TimeSeries::Mode::replace);
      }))
      .def("write",
           [](TimeSeries& series, double time, Functions functions) { series.write(time, functions); });
}

template <class T>
hdf5::Tensor<T> tensor_of(const Contiguous<T>& array) {
  return {{array.shape(), array.shape() + array.ndim()}, {array.data(), array.data() + array.size()}};
}

/// JSON crosses as bytes.
PlainValue plain_value(py::handle value) {
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<std::int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (PyComplex_Check(value.ptr())) return value.cast<std::complex<double>>();
  if (py::isinstance<py::bytes>(value)) return Json{value.cast<std::string>()};
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (py::isinstance<py::array_t<double>>(value)) return tensor_of(value.cast<Contiguous<double>>());
  if (py::isinstance<py::array_t<std::complex<double>>>(value))
    return tensor_of(value.cast<Contiguous<std::complex<double>>>());
  return tensor_of(value.cast<Contiguous<std::int64_t>>());
}

struct AsObject {
  py::object operator()(const auto& value) const { return py::cast(value); }
  py::object operator()(const Json& json) const { return py::bytes(json.text); }
  template <class T>
  py::object operator()(const hdf5::Tensor<T>& tensor) const {
    return py::array_t<T>(tensor.shape, tensor.values.data());
  }
};

void bind_checkpoints(py::module_& m) {
  m.def("hdf5_version", &hdf5::version);
  m.def("save", [](const std::string& path, const Mesh& mesh, const std::vector<Function>& functions,
                   const py::dict& given) {
    PlainValues values;
    for (const auto& [name, value] : given) values[name.cast<std::string>()] = plain_value(value);
    save(path, mesh, functions, values);
  });
  m.def("load", [](const std::string& path, const std::optional<Mesh>& mesh, const std::string& ordering) {
    const Checkpoint loaded = mesh ? load(path, *mesh) : load(path, ordering_named(ordering));
    py::dict values;
    for (const auto& [name, value] : loaded.values) values[py::str(name)] = std::visit(AsObject{}, value);
    return py::make_tuple(loaded.mesh, loaded.functions, values);
  });
}

}  // namespace

void bind_files(py::module_& m) {
  bind_reading(m);
  bind_output(m);
  bind_checkpoints(m);
}

}  // namespace weakform::python
