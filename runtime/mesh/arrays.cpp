#include <weakform/runtime/mesh/arrays.hpp>

#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {

StoredArrays input_of(const Mesh& whole) {
  const Connectivity cells = connectivity_of(whole);
  const int gdim = whole.gdim();
  StoredArrays input{whole.cell(), cells.width, gdim, filled(whole.num_input_nodes() * gdim, 0.0),
                     Unset<std::int64_t>(cells.nodes.size())};
  const auto points = whole.points().read();
  const auto input_node = whole.input_node_index(), input_cell = whole.input_cell_index();
  for_each_index(whole.num_nodes(), [&](Offset node) {
    std::copy_n(&points[node * gdim], gdim, &input.points[input_node[node] * gdim]);
  });
  for_each_index(cells.size(), [&](Index cell) {
    std::ranges::transform(whole.input_node_order(cell), &input.cells[input_cell[cell] * cells.width],
                           [&](int place) { return input_node[cells[cell][place]]; });
  });
  return input;
}

}  // namespace weakform
