// Meshes, from arrays and built in.
#include <numeric>

#include <weakform/core/names.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/ordering.hpp>
#include <weakform/runtime/partition/partition.hpp>

#include "callbacks.hpp"

namespace weakform::python {
namespace {

/// Only for calls that share nothing with other threads, since the runtime's objects have no locks.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

std::vector<Index> vertices_of_tagged_facets(const Mesh& mesh, const std::vector<Tag>& tags) {
  const auto& vertices = reference_cell(mesh.cell()).entities[mesh.tdim() - 1];
  std::vector<Index> rows;
  for (const Index facet : mesh.tagged_facets(tags)) {
    const auto [cell, local] = mesh.facets()[facet].first;
    for (const int vertex : vertices[local])
      rows.push_back(mesh.cells().read()[Offset{cell} * mesh.nodes_per_cell() + vertex]);
  }
  return rows;
}

/// `coefficient` has a row for each cell or for each node, or is None.
Mesh make_mesh(const Contiguous<double>& points, const Contiguous<std::int64_t>& cells,
               const std::string& cell, const std::string& ordering, const std::string& weights,
               const std::optional<Contiguous<double>>& coefficient) {
  const int gdim = static_cast<int>(points.shape(1));
  const int nodes_per_cell = static_cast<int>(cells.shape(1));
  const auto coordinates = span_of(points);
  const auto nodes = span_of(cells);
  InputData field{};
  if (coefficient) {
    field = {coefficient->shape(0) != cells.shape(0),
             Shape(coefficient->shape() + 1, coefficient->shape() + coefficient->ndim()),
             std::vector<std::int64_t>(coefficient->shape(0)),
             {span_of(*coefficient).begin(), span_of(*coefficient).end()}};
    std::iota(field.rows.begin(), field.rows.end(), 0);
  }
  const Partitioning how{edge_weights_named(weights), coefficient ? "coefficient" : ""};
  const py::gil_scoped_release release;
  const auto make = [&] {
    Mesh mesh(coordinates, gdim, nodes, nodes_per_cell, cell_named(cell), ordering_named(ordering));
    if (!how.coefficient.empty()) mesh.attach(how.coefficient, std::move(field));
    return mesh;
  };
  return how.needs_whole_mesh() ? distribute(make, ordering_named(ordering), how) : make();
}

void bind_mesh_class(py::module_& m) {
  using Numbers = const Contiguous<std::int64_t>&;
  py::class_<Mesh>(m, "Mesh")
      .def(py::init(&make_mesh))
      .def("num_cells", &Mesh::num_input_cells)
      .def("num_nodes", [](const Mesh& mesh) { return mesh.node_halo()->total(); })
      .def("num_owned_cells", [](const Mesh& mesh) { return mesh.layers().owned; })
      .def("num_owned_nodes", [](const Mesh& mesh) { return mesh.node_halo()->owned(); })
      .def("nodes_per_cell", &Mesh::nodes_per_cell)
      .def("distributed", [](const Mesh& mesh) { return mesh.ranks().distributed(); })
      .def("num_input_nodes", &Mesh::num_input_nodes)
      .def("points", [](const Mesh& mesh) { return borrow(mesh.points().read(), mesh); })
      .def("cells", [](const Mesh& mesh) { return borrow(mesh.cells().read(), mesh); })
      .def("input_node_index", [](const Mesh& mesh) { return borrow(mesh.input_node_index(), mesh); })
      .def("input_cell_index", [](const Mesh& mesh) { return borrow(mesh.input_cell_index(), mesh); })
      .def("facets",
           [](const Mesh& mesh) {
             static_assert(sizeof(Facet) == 4 * sizeof(Index));
             return borrow(
                 std::span(reinterpret_cast<const Index*>(mesh.facets().data()), 4 * mesh.facets().size()),
                 mesh);
           })
      .def("cell_tags", &Mesh::cell_tags)
      .def("facet_tags", &Mesh::facet_tags)
      .def("tagged_cells",
           [](const Mesh& mesh, const std::vector<Tag>& tags) { return copy_of(mesh.tagged_cells(tags)); })
      .def("tagged_facets",
           [](const Mesh& mesh, const std::vector<Tag>& tags) {
             return copy_of(vertices_of_tagged_facets(mesh, tags));
           })
      .def("periodic", &Mesh::periodic)
      .def("is_periodic", &Mesh::is_periodic)
      .def("submesh",
           [](const Mesh& mesh, bool of_facets, const std::vector<Tag>& tags) {
             return mesh.submesh(of_facets ? Entity::exterior_facet : Entity::cell, tags);
           })
      .def("move", [](Mesh& mesh, const py::function& map) { mesh.move(calling<double>(map)); })
      .def("mark_cells",
           [](Mesh& mesh, const Tag& tag, const py::function& where, bool allow_empty) {
             mesh.mark_cells(tag, calling<std::uint8_t>(where), allow_empty);
           })
      .def("mark_facets",
           [](Mesh& mesh, const Tag& tag, const py::function& where, bool allow_empty) {
             mesh.mark_facets(tag, calling<std::uint8_t>(where), allow_empty);
           })
      .def("mark_listed_cells", [](Mesh& mesh, const Tag& tag, Numbers cells,
                                   bool allow_empty) { mesh.mark_cells(tag, span_of(cells), allow_empty); })
      .def("mark_listed_facets", [](Mesh& mesh, const Tag& tag, Numbers vertices, bool allow_empty) {
        mesh.mark_facets(tag, span_of(vertices), allow_empty);
      });
}

void bind_builtin_meshes(py::module_& m) {
  m.def("IntervalMesh", &IntervalMesh, WithoutGil());
  m.def(
      "RectangleMesh",
      [](std::array<double, 2> lower, std::array<double, 2> upper, std::array<std::int64_t, 2> n,
         const std::string& cell) { return RectangleMesh(lower, upper, n, cell_named(cell)); },
      WithoutGil());
  m.def(
      "BoxMesh",
      [](std::array<double, 3> lower, std::array<double, 3> upper, std::array<std::int64_t, 3> n,
         const std::string& cell) { return BoxMesh(lower, upper, n, cell_named(cell)); },
      WithoutGil());
  m.def(
      "unstructured_cube",
      [](std::int64_t n, const std::string& ordering) {
        return unstructured_cube(n, ordering_named(ordering));
      },
      WithoutGil());
  m.def("orderings", [] {
    py::dict available;
    for (const Ordering ordering : all_orderings)
      available[py::str(name_of(ordering))] = is_available(ordering);
    return available;
  });
}

}  // namespace

void bind_mesh(py::module_& m) {
  bind_mesh_class(m);
  bind_builtin_meshes(m);
}

}  // namespace weakform::python
