// What `weakform bench` measures, counts and simulates.
#include <weakform/bench/cost.hpp>
#include <weakform/bench/device_model.hpp>
#include <weakform/bench/limits.hpp>
#include <weakform/bench/sample.hpp>
#include <weakform/bench/traffic.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/mesh/ordering.hpp>

#include "bindings.hpp"

namespace weakform::python {

void bind_bench(py::module_& m) {
  using namespace bench;
  using Name = const std::string&;
  m.def("measure_bandwidth", [](Name backend) { return measure_bandwidth(backend_named(backend)); });
  m.def("measure_peak", [](Name backend) { return measure_peak(backend_named(backend)); });
  m.def("device_memory", [] { return device::properties().memory_bytes; });
  m.def("flops_and_bytes", [](const Form& form, const AssemblyOptions& options, Offset tensor_entries) {
    const Cost cost = cost_of(form, options, tensor_entries);
    return std::pair(cost.flops, cost.bytes);
  });
  py::class_<LaunchReplay>(m, "LaunchReplay")
      .def_readonly("threads", &LaunchReplay::threads)
      .def_readonly("shared_bytes", &LaunchReplay::shared_bytes)
      .def_readonly("table_bytes", &LaunchReplay::table_bytes)
      .def_readonly("redundancy", &LaunchReplay::redundancy)
      .def_readonly("warp_steps", &LaunchReplay::warp_steps)
      .def_readonly("lanes_busy", &LaunchReplay::lanes_busy)
      .def_readonly("block_busy", &LaunchReplay::block_busy)
      .def_readonly("shared_cycles", &LaunchReplay::shared_cycles);
  m.def("replay_launch", replay_launch);
  m.def("has_interior_facets", [](const Form& form) {
    return std::ranges::any_of(form.integrals(),
                               [](const Integral& i) { return i.measure.entity == Entity::interior_facet; });
  });
  m.def("sample_mesh", [](const Form& form, std::int64_t cells, Name ordering) {
    return sample_mesh(form, cells, ordering_named(ordering));
  });
  m.def("with_sample_data", &with_sample_data);
  m.def("simulate_traffic", [](const Matrix& A, std::size_t cache_bytes) {
    const auto row = [](const Traffic& t) { return py::make_tuple(t.simulated, t.best, t.worst); };
    return py::make_tuple(row(gather_traffic(A.test_space().mesh(), cache_bytes)),
                          row(scatter_traffic(A, cache_bytes)), row(product_traffic(A, cache_bytes)));
  });
}

}  // namespace weakform::python
