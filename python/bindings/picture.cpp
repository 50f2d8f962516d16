#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/io/output/tessellation.hpp>

#include "bindings.hpp"

namespace weakform::python {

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
  m.def("is_distributed", [](const Mesh& mesh) { return mesh.ranks().distributed(); });
  m.def("on_first_rank", [](const py::function& work) {
    const Ranks ranks = Ranks::current();
    ranks.together([&] {
      if (ranks.rank() == 0) work();
    });
  });
}

}  // namespace weakform::python
