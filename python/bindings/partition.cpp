// Partitions, and the models of their exchanges.
#include <weakform/runtime/partition/report.hpp>
#include <weakform/runtime/partition/weights.hpp>
#include <weakform/runtime/space/function.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

Partition partition(const Mesh& mesh, int ranks, int ranks_per_node, const std::string& weights,
                    const std::optional<std::string>& field, const Function* function) {
  const EdgeWeights kind = edge_weights_named(weights);
  const std::vector<int> nodes = fill_nodes(ranks, ranks_per_node);
  const CellCoefficient coefficient = field      ? field_on_cells(mesh, *field)
                                      : function ? function_on_cells(*function)
                                                 : CellCoefficient{};
  return {mesh, nodes, partition_cells(mesh, nodes, kind, coefficient)};
}

py::tuple balance(const Partition& partition) {
  const Balance b = balance_of(partition);
  return py::make_tuple(copy_of(b.cells), b.imbalance, b.edge_cut, b.edge_cut_between_nodes);
}

py::tuple halos(const Partition& partition, const FunctionSpace& space) {
  const Halos h = halos_of(partition, space);
  std::vector<Offset> messages;
  for (const auto& [from, to, bytes] : h.pattern.messages)
    messages.insert(messages.end(), {from, to, static_cast<Offset>(bytes)});
  return py::make_tuple(copy_of(h.ghost_cells), copy_of(h.dofs), copy_of(h.halo), copy_of(h.neighbours),
                        copy_of(messages).reshape({-1, 3}));
}

py::dict forecasts(const Partition& partition, const FunctionSpace& space, const std::optional<Route>& within,
                   const std::optional<Route>& between, double seconds_per_cell) {
  const ExchangePattern pattern = halos_of(partition, space).pattern;
  const Workload work = workload_of(partition, seconds_per_cell);
  py::dict result;
  for (const ExchangeModel model : all_exchange_models) {
    const Forecast f = forecast(model, pattern, {within, between}, work);
    result[py::str(name_of(model))] = py::make_tuple(f.seconds, f.efficiency, f.fewest_cells_per_rank);
  }
  return result;
}

}  // namespace

void bind_partition(py::module_& m) {
  py::class_<Route>(m, "Route")
      .def(py::init<double, std::map<int, double>>())
      .def("latency", &Route::latency)
      .def("table", &Route::table);
  py::class_<Partition>(m, "Partition")
      .def(py::init(&partition))
      .def("node_of_rank", [](const Partition& p) { return copy_of(p.node_of_rank); })
      .def("rank_of_cell", [](const Partition& p) { return copy_of(p.rank_of_cell); })
      .def("balance", &balance)
      .def("halos", &halos)
      .def("forecasts", &forecasts);
  m.def("matrix_entries", &matrix_entries);
}

}  // namespace weakform::python
