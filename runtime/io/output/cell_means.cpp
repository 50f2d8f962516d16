#include <weakform/runtime/io/output/cell_means.hpp>

#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/cell_map.hpp>

namespace weakform {

Function cell_means(const Function& function) {
  const Mesh& mesh = function.space().mesh();
  const Field& field = function.space().element().fields()[0];
  const Quadrature rule = field.basis->rule->scheme.on_cell(mesh.cell(), field.basis->rule->degree);
  const CellMap map(mesh.geometry(), rule.points);
  const CellNodes nodes(mesh);
  const Function means(FunctionSpace(mesh, "DG", 0, field.shape));
  const CellDofs from(function.space()), to(means.space());
  const auto values = function.values().read();
  const auto sums = means.values().modify();
  for_each_index(mesh.layers().owned, [&](Index cell) {
    double volume = 0;
    for (int q = 0; q < std::ssize(rule.weights); ++q) {
      const double weight =
          rule.weights[q] * length(oriented_volume(map.jacobian(nodes, cell, q), mesh.tdim()));
      volume += weight;
      for (int c = 0; c < to.size(); ++c)
        sums[to.dof(cell, c)] += weight * values[from.dof(cell, q * field.copies + field.copy_of[c])];
    }
    for (int c = 0; c < to.size(); ++c) sums[to.dof(cell, c)] /= volume;
  });
  return means;
}

}  // namespace weakform
