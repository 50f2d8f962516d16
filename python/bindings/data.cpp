// Meshes, spaces, functions and conditions. Arrays cross flat, and Python gives them their shapes.
#include <numeric>
#include <weakform/runtime/comm/halo.hpp>

#include <weakform/bridge/bridge.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/ordering.hpp>
#include <weakform/runtime/partition/partition.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/dirichlet.hpp>
#include <weakform/runtime/space/displace.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// Only for calls that share nothing with other threads, since the runtime's objects have no locks.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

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

/// From a callback that gives all the real parts and then all the imaginary ones. It is called once for both.
Interpolant calling_for_complex(const py::function& callback) {
  const auto both = std::make_shared<std::vector<double>>();
  const auto real = [both, call = calling<double>(callback)](const Points& x, std::span<double> out) {
    both->resize(2 * out.size());
    call(x, *both);
    std::copy_n(both->begin(), out.size(), out.begin());
  };
  const auto imaginary = [both](const Points&, std::span<double> out) {
    const std::vector<double> values = std::exchange(*both, {});
    std::ranges::copy(std::span(values).last(out.size()), out.begin());
  };
  return Interpolant::complex(real, imaginary);
}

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

std::vector<Index> dofs_of_cells(const FunctionSpace& space) {
  const CellDofs dofs(space);
  std::vector<Index> rows;
  for (Index cell = 0; cell < space.mesh().num_cells(); ++cell)
    for (int k = 0; k < dofs.size(); ++k) rows.push_back(dofs.dof(cell, k));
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

void bind_mesh(py::module_& m) {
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

void bind_functions(py::module_& m) {
  py::class_<FunctionSpace>(m, "FunctionSpace")
      .def_static("mixed", &FunctionSpace::mixed)
      .def("cell_dofs", [](const FunctionSpace& space) { return copy_of(dofs_of_cells(space)); })
      .def("collapse_map", [](const FunctionSpace& space) { return copy_of(space.collapse_map()); })
      .def("dim", &FunctionSpace::dim)
      .def("sub", &FunctionSpace::sub)
      .def("dof_coordinates", [](const FunctionSpace& space) { return adopt(space.dof_coordinates()); });

  const py::class_<Interpolant> opaque(m, "Interpolant", py::dynamic_attr());
  py::enum_<Outside>(m, "Outside")
      .value("raise", Outside::raise)
      .value("nan", Outside::nan)
      .value("nearest", Outside::nearest);

  py::class_<Function>(m, "Function")
      .def(py::init<const FunctionSpace&, std::string>())
      .def("name", &Function::name)
      .def("sub", &Function::sub)
      .def("array",
           [](const Function& function) {
             const View<double> view = function.array();
             return borrow<double>(view, view);
           })
      .def("interpolate", [](Function& function, const Interpolant& value) { function.interpolate(value); })
      .def("interpolate_on", [](Function& function, const Interpolant& value,
                                const std::vector<Tag>& cells) { function.interpolate(value, cells); })
      .def("assign", [](Function& function, const Function& other) { function.assign(other); })
      .def("at", [](const Function& f, const Contiguous<double>& x, Outside outside) {
        return adopt(f.at(span_of(x), outside));
      });

  m.def("displace", &displace);

  py::class_<Constant>(m, "Constant")
      .def(py::init<const std::optional<Mesh>&, const std::vector<double>&, const Shape&, bool>())
      .def("values", [](const Constant& constant) { return borrow(constant.values(), constant); });

  m.def("of_number", [](double value) { return Interpolant(value); });
  m.def("of_components", [](const std::vector<double>& values) { return Interpolant(values); });
  m.def("of_parts", &Interpolant::complex);
  m.def("of_constant", [](const Constant& constant) { return Interpolant(constant); });
  m.def("of_function", [](const Function& function) { return Interpolant(function); });
  m.def("of_callable", [](const py::function& callback, bool complex) {
    py::object interpolant =
        py::cast(complex ? calling_for_complex(callback) : Interpolant(calling<double>(callback)));
    interpolant.attr("callback") = callback;  // whoever keeps a copy in C++ must keep this object too
    return interpolant;
  });
  m.def("of_expression",
        [](const Expr& e, const std::string& backend) { return as_interpolant(e, backend_named(backend)); });

  py::class_<DirichletBC>(m, "DirichletBC", py::dynamic_attr())
      .def(py::init<const FunctionSpace&, Interpolant, const std::vector<Tag>&>())
      .def(py::init(
          [](const FunctionSpace& space, const Interpolant& value, const py::function& where,
             bool pointwise) { return DirichletBC(space, value, calling<std::uint8_t>(where), pointwise); }))
      .def("dofs",
           [](const DirichletBC& bc) { return py::array_t<Index>(std::ssize(bc.dofs()), bc.dofs().data()); })
      .def("values", [](const DirichletBC& bc) { return adopt(bc.values()); });
}

/// The data behind a domain or a symbol, or nothing for a form file's.
template <class Find>
auto if_present(Find find) -> std::optional<decltype(find())> {
  try {
    return find();
  } catch (const FormError&) {
    return std::nullopt;
  }
}

void bind_bridge(py::module_& m) {
  m.def("as_domain", &as_domain);
  m.def("function_as_expr", py::overload_cast<const Function&>(&as_expr));
  m.def("constant_as_expr", py::overload_cast<const Constant&>(&as_expr));
  m.def("as_space", &as_space);
  m.def("mesh_of", &mesh_of);
  m.def("function_space_of", &function_space_of);
  m.def("is_abstract", [](const Domain& domain) { return !if_present([&] { return mesh_of(domain); }); });
  m.def("function_of", [](const Expr& e) { return if_present([&] { return function_of(*e.symbol()); }); });
  m.def("constant_of", [](const Expr& e) { return if_present([&] { return constant_of(*e.symbol()); }); });
}

}  // namespace

void bind_data(py::module_& m) {
  bind_mesh(m);
  bind_functions(m);
  bind_bridge(m);
}

}  // namespace weakform::python
