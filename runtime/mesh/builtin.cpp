#include <weakform/runtime/mesh/builtin.hpp>

#include <bit>
#include <random>

#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/geometry.hpp>

namespace weakform {
namespace {

using Numbers = Unset<std::int64_t>;

/// The cells that fill a box, by its corners. Bit `axis` of a corner says on which side of that axis it is.
std::vector<int> cells_of_box(Cell cell) {
  if (cell == Cell::triangle) return {0, 1, 3, 0, 3, 2};
  if (cell == Cell::tetrahedron)
    return {0, 1, 3, 7, 0, 3, 2, 7, 0, 2, 6, 7, 0, 6, 4, 7, 0, 4, 5, 7, 0, 5, 1, 7};
  std::vector<int> corners(num_vertices(cell));
  std::iota(corners.begin(), corners.end(), 0);
  return corners;
}

/// A box divided into smaller ones.
class Grid {
 public:
  Grid(std::span<const std::int64_t> n, Cell cell, int num_ranks = 1) : dim_(static_cast<int>(n.size())) {
    if (dimension_of(cell) != dim_)
      throw MeshError("cannot fill a ", dim_ == 2 ? "rectangle" : "box", " with cells of type ",
                      name_of(cell), "; choose ",
                      dim_ == 2 ? "triangle or quadrilateral" : "tetrahedron or hexahedron");
    double num_cells = static_cast<double>(cells_of_box(cell).size()) / num_vertices(cell);
    for (int axis = 0; axis < dim_; ++axis) {
      if (n[axis] < 1)
        throw MeshError("a mesh needs at least one cell along each axis, but got (", join(n), ")");
      num_cells *= static_cast<double>(n[axis]);
    }
    require_indexable(num_cells / num_ranks, num_vertices(cell));
    for (int axis = 0; axis < dim_; ++axis) {
      n_[axis] = n[axis];
      stride_[axis + 1] = stride_[axis] * (n[axis] + 1);
    }
  }

  [[nodiscard]] std::int64_t num_nodes() const { return stride_[dim_]; }
  [[nodiscard]] std::int64_t num_boxes() const { return n_[0] * n_[1] * n_[2]; }

  /// From 0 on the lower side to 1 on the upper.
  [[nodiscard]] double position(std::int64_t node, int axis) const {
    return static_cast<double>(node / stride_[axis] % (n_[axis] + 1)) / static_cast<double>(n_[axis]);
  }

  [[nodiscard]] std::array<std::int64_t, 8> corners(std::int64_t box) const {
    std::array<std::int64_t, 8> nodes{};
    for (int axis = 0; axis < dim_; box /= n_[axis++])
      for (int corner = 0; corner < 8; ++corner)
        nodes[corner] += (box % n_[axis] + (corner >> axis & 1)) * stride_[axis];
    return nodes;
  }

  /// The boxes of one of so many ranks, by cutting the longest axis again and again. Ranks with near numbers
  /// are near each other.
  [[nodiscard]] std::vector<std::int64_t> boxes_of(int rank, int num_ranks) const {
    std::array<std::int64_t, 3> first{}, size = n_;
    while (num_ranks > 1) {
      const auto axis = std::ranges::max_element(size) - size.begin();
      const int below = num_ranks / 2;
      const std::int64_t cut = (size[axis] * below + num_ranks / 2) / num_ranks;
      if (rank < below) {
        size[axis] = cut;
        num_ranks = below;
      } else {
        first[axis] += cut;
        size[axis] -= cut;
        rank -= below;
        num_ranks -= below;
      }
    }
    std::vector<std::int64_t> boxes;
    for (std::int64_t k = first[2]; k < first[2] + size[2]; ++k)
      for (std::int64_t j = first[1]; j < first[1] + size[1]; ++j)
        for (std::int64_t i = first[0]; i < first[0] + size[0]; ++i)
          boxes.push_back((k * n_[1] + j) * n_[0] + i);
    return boxes;
  }

 private:
  int dim_;
  std::array<std::int64_t, 3> n_{1, 1, 1};
  std::array<std::int64_t, 4> stride_{1};
};

/// Sets the coordinates of the nodes from `first` on.
void place_nodes(const Grid& grid, std::span<const double> lower, std::span<const double> upper,
                 std::int64_t first, std::span<double> points) {
  const auto dim = static_cast<int>(lower.size());
  for_each_index(std::ssize(points) / dim, [&](Offset i) {
    for (int axis = 0; axis < dim; ++axis) {
      const auto [from, to] = std::minmax(lower[axis], upper[axis]);
      points[i * dim + axis] = std::lerp(from, to, grid.position(first + i, axis));
    }
  });
}

/// Sets the nodes of the cells of the boxes `box_at(i)`.
template <class BoxAt>
void fill_boxes(const Grid& grid, Cell cell, BoxAt box_at, std::span<std::int64_t> cells) {
  const std::vector<int> pattern = cells_of_box(cell);
  for_each_index(std::ssize(cells) / std::ssize(pattern), [&](Offset i) {
    const auto corners = grid.corners(box_at(i));
    std::ranges::transform(pattern, &cells[i * pattern.size()], [&](int corner) { return corners[corner]; });
  });
}

/// Each rank makes its own cells, and an even share of the nodes.
Mesh distributed_grid(const Grid& grid, std::span<const double> lower, std::span<const double> upper,
                      Cell cell, const Ranks& ranks) {
  const std::int64_t in_box = std::ssize(cells_of_box(cell)) / num_vertices(cell);
  const std::vector<std::int64_t> boxes = grid.boxes_of(ranks.rank(), ranks.size());
  Numbers numbers(boxes.size() * in_box);
  for_each_index(std::ssize(numbers),
                 [&](Offset i) { numbers[i] = boxes[i / in_box] * in_box + i % in_box; });
  StoredArrays arrays{cell, num_vertices(cell), dimension_of(cell)};
  arrays.cells.resize(numbers.size() * arrays.nodes_per_cell);
  fill_boxes(grid, cell, [&](Offset i) { return boxes[i]; }, arrays.cells);

  const auto first_of = [&](int rank) { return grid.num_nodes() * rank / ranks.size(); };
  arrays.points.resize((first_of(ranks.rank() + 1) - first_of(ranks.rank())) * arrays.gdim);
  place_nodes(grid, lower, upper, first_of(ranks.rank()), arrays.points);
  const Unset<int> owners = filled(std::ssize(numbers), ranks.rank());
  return distribute(ranks, ScatteredMesh{arrays.view(), owners, numbers});
}

Mesh grid_mesh(std::span<const double> lower, std::span<const double> upper, std::span<const std::int64_t> n,
               Cell cell) {
  const Ranks ranks = Ranks::current();
  const Grid grid(n, cell, ranks.size());
  const int dim = dimension_of(cell);
  for (int axis = 0; axis < dim; ++axis)
    if (!std::isfinite(upper[axis] - lower[axis]) || lower[axis] == upper[axis])
      throw MeshError("the corners (", join(lower), ") and (", join(upper),
                      ") span no volume; they must be finite and differ in every coordinate");
  if (ranks.distributed()) return distributed_grid(grid, lower, upper, cell, ranks);

  Unset<double> points(grid.num_nodes() * dim);
  place_nodes(grid, lower, upper, 0, points);
  Numbers cells(grid.num_boxes() * cells_of_box(cell).size());
  fill_boxes(grid, cell, std::identity{}, cells);
  return {points, dim, cells, num_vertices(cell), cell};
}

Numbers shuffled_numbers(std::int64_t count, std::mt19937_64& random) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, random);
  return numbers;
}

/// Joins a box's lowest node to the three faces opposite, each of which is cut from its own lowest node.
/// Neighbours agree on the cut of the face that they share, whatever the numbers are.
std::array<std::array<std::int64_t, 4>, 6> split_by_numbers(const std::array<std::int64_t, 8>& nodes) {
  const auto apex = static_cast<int>(std::ranges::min_element(nodes) - nodes.begin());
  std::array<std::array<std::int64_t, 4>, 6> tetrahedra{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const int near = apex ^ 1 << axis;
    const int u = 1 << (axis + 1) % 3;
    const int v = 1 << (axis + 2) % 3;
    std::array ring{nodes[near], nodes[near ^ u], nodes[near ^ u ^ v], nodes[near ^ v]};
    if (std::popcount(static_cast<unsigned>(apex)) % 2 == 1) std::ranges::reverse(ring);
    std::ranges::rotate(ring, std::ranges::min_element(ring));
    tetrahedra[2 * axis] = {nodes[apex], ring[0], ring[1], ring[2]};
    tetrahedra[2 * axis + 1] = {nodes[apex], ring[0], ring[2], ring[3]};
  }
  return tetrahedra;
}

}  // namespace

Mesh IntervalMesh(double lower, double upper, std::int64_t n) {
  return grid_mesh({&lower, 1}, {&upper, 1}, {&n, 1}, Cell::interval);
}

Mesh RectangleMesh(std::array<double, 2> lower, std::array<double, 2> upper, std::array<std::int64_t, 2> n,
                   Cell cell) {
  return grid_mesh(lower, upper, n, cell);
}

Mesh BoxMesh(std::array<double, 3> lower, std::array<double, 3> upper, std::array<std::int64_t, 3> n,
             Cell cell) {
  return grid_mesh(lower, upper, n, cell);
}

Mesh UnitIntervalMesh(std::int64_t n) { return IntervalMesh(0, 1, n); }

Mesh UnitSquareMesh(std::int64_t nx, std::int64_t ny, Cell cell) {
  return RectangleMesh({0, 0}, {1, 1}, {nx, ny}, cell);
}

Mesh UnitCubeMesh(std::int64_t nx, std::int64_t ny, std::int64_t nz, Cell cell) {
  return BoxMesh({0, 0, 0}, {1, 1, 1}, {nx, ny, nz}, cell);
}

Mesh unstructured_cube(std::int64_t n, Ordering ordering) {
  if (Ranks::current().distributed())
    return distribute([&] { return unstructured_cube(n, ordering); }, ordering);
  const Grid grid(std::array{n, n, n}, Cell::tetrahedron);
  std::mt19937_64 random(n);
  const Numbers node_number = shuffled_numbers(grid.num_nodes(), random);
  const Numbers cell_number = shuffled_numbers(6 * grid.num_boxes(), random);

  // An eighth of the spacing could flatten the thinnest of the tetrahedra.
  const double reach = 0.1 / static_cast<double>(n);
  std::uniform_real_distribution displacement(-reach, reach);
  Unset<double> points(3 * grid.num_nodes());
  for (std::int64_t node = 0; node < grid.num_nodes(); ++node)
    for (int axis = 0; axis < 3; ++axis) {
      const double x = grid.position(node, axis);
      points[3 * node_number[node] + axis] = x == 0 || x == 1 ? x : x + displacement(random);
    }

  Numbers cells(4 * cell_number.size());
#pragma omp parallel for if (grid.num_boxes() > worth_threads)
  for (std::int64_t box = 0; box < grid.num_boxes(); ++box) {
    auto corners = grid.corners(box);
    for (std::int64_t& node : corners) node = node_number[node];
    for (std::int64_t cell = 6 * box; const auto& tetrahedron : split_by_numbers(corners))
      std::ranges::copy(tetrahedron, &cells[4 * cell_number[cell++]]);
  }
  return {points, 3, cells, 4, Cell::tetrahedron, ordering};
}

}  // namespace weakform
