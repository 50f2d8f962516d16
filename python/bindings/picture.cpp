#include <weakform/compiler/language/expr.hpp>
#include <weakform/compiler/language/traverse.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/io/output/tessellation.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

/// One that can hold the expression, if that reads a quadrature function.
std::optional<Element> quadrature_element_for(const Expr& e) {
  for (const Scalar& node : post_order(e.scalars()))
    if (const Terminal* terminal = node.terminal(); terminal && terminal->symbol->element)
      if (const Basis& basis = basis_of(*terminal); basis.rule)
        return Element("Quadrature", basis.cell, basis.rule->degree, e.shape(),
                       {.scheme = basis.rule->scheme});
  return std::nullopt;
}

/// Of the meshes that an expression's functions are on, the one that is most deeply a submesh.
std::optional<Domain> smallest_domain(const Expr& e) {
  const auto smallness = [](const Domain& domain) {
    int depth = 0;
    for (const Domain* at = &domain; at->parent; at = at->parent.get()) ++depth;
    return std::pair(domain.is_of_facets(), depth);
  };
  std::optional<Domain> smallest;
  for (const Scalar& node : post_order(e.scalars()))
    if (const Terminal* terminal = node.terminal(); terminal && terminal->symbol->kind == Kind::coefficient)
      if (!smallest || smallness(domain_of(*terminal)) > smallness(*smallest))
        smallest = domain_of(*terminal);
  return smallest;
}

}  // namespace

void bind_picture(py::module_& m) {
  py::class_<Tessellation>(m, "Tessellation")
      .def(py::init(
          [](const Mesh& mesh, int least, int most, const Contiguous<std::uint8_t>& hidden, bool everyone) {
            return Tessellation(mesh, {least, most}, span_of(hidden), everyone);
          }))
      .def("num_faces", &Tessellation::num_faces)
      .def("divisions", &Tessellation::divisions)
      .def("points_per_face", &Tessellation::points_per_face)
      .def("triangles", &Tessellation::triangles)
      .def("outline", &Tessellation::outline)
      .def("points", [](const Tessellation& faces) { return adopt(faces.points()); })
      .def("values", [](const Tessellation& faces, const Function& f) { return adopt(faces.values(f)); })
      .def("last_tags", [](const Tessellation& faces, const std::vector<Tag>& tags) {
        return adopt(faces.last_tags(tags));
      });
  m.def("corner_nodes", [](const Mesh& mesh, const std::array<double, 3>& direction) {
    const std::vector<std::uint8_t> inside = corner_nodes(mesh, direction);
    return Contiguous<std::uint8_t>(std::ssize(inside), inside.data());
  });
  m.def("complex_parts",
        [](const Function& f) { return std::pair(f.real_part().collapse(), f.imaginary_part().collapse()); });
  m.def("quadrature_element_for", &quadrature_element_for);
  m.def("smallest_domain", &smallest_domain);
  m.def("is_distributed", [](const Mesh& mesh) { return mesh.ranks().distributed(); });
  m.def("on_first_rank", [](const py::function& work) {
    const Ranks ranks = Ranks::current();
    ranks.together([&] {
      if (ranks.rank() == 0) work();
    });
  });
}

}  // namespace weakform::python
