// Elements, and what a form knows of meshes and spaces.
#include <weakform/compiler/language/symbol.hpp>
#include <weakform/core/names.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// A part may lie on a mesh of its own.
Domain domain_of_part(const Space& space, int i) {
  if (space.field_domains.empty()) return space.domain;
  std::size_t field = 0;
  for (int k = 0; k < i; ++k) field += space.element.part(k).fields().size();
  return space.field_domains.at(field);
}

}  // namespace

void bind_elements(py::module_& m) {
  py::class_<Scheme>(m, "Scheme")
      .def(py::init<std::string_view>())
      .def(py::init<const std::vector<double>&, const std::vector<double>&>());
  m.def("cell_dimension", [](const std::string& cell) { return dimension_of(cell_named(cell)); });

  py::class_<Element>(m, "Element")
      .def(py::init([](const std::string& family, const std::string& cell, int degree, const Shape& shape,
                       bool symmetric, bool discontinuous, const std::string& lagrange,
                       const std::string& dpc, const Scheme& scheme) {
        return Element(family, cell_named(cell), degree, shape,
                       {symmetric, discontinuous, lagrange, dpc, scheme});
      }))
      .def_static("mixed", &Element::mixed)
      .def_static("enriched", &Element::enriched)
      .def("cell", [](const Element& element) { return name_of(element.cell()); })
      .def("complex", &Element::complex)
      .def("real", &Element::real)
      .def("is_complex", &Element::is_complex)
      .def("family", &Element::family)
      .def("signature", &Element::signature)
      .def("degree", &Element::degree)
      .def("value_shape", &Element::value_shape)
      .def("num_dofs", &Element::num_dofs)
      .def("num_parts", &Element::num_parts)
      .def("part", &Element::part)
      .def("name", &Element::name);

  py::class_<Domain>(m, "Domain")
      .def(py::init<const Element&>())
      .def("geometry", [](const Domain& domain) { return domain.geometry; })
      .def("gdim", &Domain::gdim)
      .def("submesh", &Domain::submesh)
      .def("parent", [](const Domain& d) { return d.parent ? std::optional(*d.parent) : std::nullopt; })
      .def("identity", [](const Domain& d) { return reinterpret_cast<std::uintptr_t>(d.mesh.identity); });

  py::class_<Space>(m, "Space")
      .def(py::init<Domain, Element>())
      .def_static("mixed", &Space::mixed)
      .def("domain", [](const Space& space) { return space.domain; })
      .def("element", [](const Space& space) { return space.element; })
      .def("domain_of_part", &domain_of_part)
      .def("equals", [](const Space& a, const Space& b) { return a == b; });
}

}  // namespace weakform::python
