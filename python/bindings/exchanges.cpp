// What `weakform bench` measures under mpirun.
#include <weakform/bench/exchange.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

py::tuple time_and_predict(const Matrix& A, const std::optional<Route>& within,
                           const std::optional<Route>& between) {
  const auto [overlap, pattern, seconds_per_entry] = bench::time_product(A);
  double bytes = 0;
  for (const Message& message : pattern.messages) bytes += message.bytes;
  py::dict predicted;
  for (const ExchangeModel model : all_exchange_models)
    predicted[py::str(name_of(model))] =
        std::ranges::max(exchange_seconds(model, pattern, {within, between}));
  return py::make_tuple(overlap, seconds_per_entry, bytes, predicted);
}

}  // namespace

void bind_exchanges(py::module_& m) {
  using namespace bench;
  py::class_<Overlap>(m, "Overlap")
      .def(py::init([](const std::vector<Round>& rounds) { return overlap_of(rounds); }))
      .def_readonly("seconds", &Overlap::seconds)
      .def_readonly("communication", &Overlap::communication)
      .def("fractions", [](const Overlap& overlap) {
        const auto [first, second] = overlap.fractions;
        return py::make_tuple(std::pair(first.value, first.error), std::pair(second.value, second.error));
      });
  m.def("measure_network", [] {
    const Network network = measure_network();
    return std::pair(network.within_nodes, network.between_nodes);
  });
  m.def("time_assembly", [](const Form& form, const py::function& assemble) {
    return time_assembly(form, [&] { assemble(); });
  });
  m.def("time_product", &time_and_predict);
}

}  // namespace weakform::python
