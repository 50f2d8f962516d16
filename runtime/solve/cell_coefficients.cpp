#include <weakform/runtime/solve/cell_coefficients.hpp>

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::solver {

CellCoefficients::CellCoefficients(const SystemMatrix& system, int field, std::optional<int> constraint)
    : mesh_(system.space().field(field).mesh()), cells_(mesh_.layers().owned) {
  const Vector integrals =
      assemble_vector(system.derived()->cell_integrals(field, constraint), system.assembly());
  const CellDofs dofs(integrals.space());
  const auto values = integrals.values().read();
  for_each_index(std::ssize(cells_), [&](Index cell) {
    const double* const v = &values[dofs.dof(cell, 0)];
    cells_[cell] = {v[0], v[1] / v[0], v[2] / v[0], v[3] / v[0], v[4] / v[0]};
  });
  const auto points = mesh_.points().read();
  const Box box =
      bounding_box(mesh_.num_nodes(), [&](Offset i) { return point_at(points, mesh_.gdim(), i); });
  for (int axis = 0; axis < mesh_.gdim(); ++axis)
    extent_ = std::max(extent_, mesh_.ranks().max(box.upper[axis]) - mesh_.ranks().min(box.lower[axis]));
}

Function CellCoefficients::weights(int count,
                                   const std::function<std::array<double, 2>(Index)>& of_cell) const {
  const Function result(FunctionSpace(mesh_, "DG", 0, {count}));
  const CellDofs dofs(result.space());
  const auto values = result.values().modify();
  for_each_index(std::ssize(cells_),
                 [&](Index cell) { std::copy_n(of_cell(cell).begin(), count, &values[dofs.dof(cell, 0)]); });
  return result;
}

}  // namespace weakform::solver
