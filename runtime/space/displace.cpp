#include <weakform/runtime/space/displace.hpp>

#include <limits>

#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {

void displace(Mesh mesh, const Function& displacement) {
  update_ghosts(displacement);
  mesh.move([&](const Points& x, std::span<double> moved) {
    const auto nodes = mesh.cells().read(), blocks = displacement.space().dofmap().blocks.read();
    const auto steps = displacement.values().read();
    std::vector<std::int64_t> moved_by(x.size(), std::numeric_limits<std::int64_t>::max());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const std::int64_t cell = mesh.input_cell_index()[i / mesh.nodes_per_cell()];
      if (cell > moved_by[nodes[i]]) continue;
      moved_by[nodes[i]] = cell;
      for (int axis = 0; axis < x.gdim; ++axis)
        moved[axis * x.size() + nodes[i]] = x[axis][nodes[i]] + steps[Offset{blocks[i]} * x.gdim + axis];
    }
  });
}

}  // namespace weakform
