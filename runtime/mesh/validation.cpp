#include <weakform/runtime/mesh/validation.hpp>

#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

constexpr int max_degree = 10;
/// A cell is flat if it is thinner than this share of its size, or than the rounding of its coordinates.
constexpr double flatness = 1e-13;
/// Meshers leave curved cells slightly inverted near a corner, whereas nodes out of order invert far more.
constexpr double tolerated_fold = 0.05;

/// The difference of any two coordinates has to be finite too.
bool is_in_range(double coordinate) { return std::isfinite(4 * coordinate); }

enum class Flaw : std::uint8_t { none, flat, folded };

/// Judges cells by their Jacobians at a few points.
class Inspector {
 public:
  Inspector(const Mesh& mesh, std::span<const double> points)
      : cells_(connectivity_of(mesh)),
        points_(points),
        gdim_(mesh.gdim()),
        samples_(*mesh.geometry().fields()[0].basis,
                 cell_quadrature(mesh.cell(), is_simplex(mesh.cell()) && mesh.degree() == 1 ? 1 : 2).points),
        volumes_(samples_.num_points()) {}

  Flaw operator()(Index cell) {
    const int tdim = dimension_of(cells_.cell);
    shape_.load(points_, gdim_, cells_[cell]);
    const double thinnest = flatness + 2 * shape_.rounding();
    bool flat = true;
    Vec3 total{};
    for (std::size_t q = 0; q < volumes_.size(); ++q) {
      const Jacobian J = shape_.jacobian(samples_, q);
      volumes_[q] = oriented_volume(J, tdim);
      total = total + volumes_[q];
      flat = flat && is_flat(J, volumes_[q], tdim, thinnest);
    }
    if (flat) return Flaw::flat;

    double forward = 0;
    double backward = 0;
    for (const Vec3& volume : volumes_)
      (dot(volume, total) > 0 ? forward : backward) += largest_entry(volume);
    return backward > tolerated_fold * forward ? Flaw::folded : Flaw::none;
  }

 private:
  /// A volume over its largest base is its thickness. That fails where the bases are themselves only
  /// rounding.
  static bool is_flat(const Jacobian& J, const Vec3& volume, int tdim, double thinnest) {
    double base_squared = 0;
    for (int i = 0; i < tdim; ++i) {
      const Vec3 base = tdim == 1 ? Vec3{{1, 0, 0}} : tdim == 2 ? J[i] : cross(J[i], J[(i + 1) % 3]);
      base_squared = std::max(base_squared, dot(base, base));
    }
    return std::min(base_squared, dot(volume, volume) / base_squared) <= thinnest * thinnest;
  }

  Connectivity cells_;
  std::span<const double> points_;
  int gdim_;
  Gradients samples_;
  CellShape shape_;
  std::vector<Vec3> volumes_;
};

}  // namespace

std::string describe_cell(const Mesh& mesh, std::span<const double> points, Index cell) {
  const Connectivity cells = connectivity_of(mesh);
  std::vector<std::string> vertices;
  for (const int place : mesh.input_node_order(cell).first(num_vertices(mesh.cell()))) {
    const std::size_t node = cells[cell][place];
    vertices.push_back(concat("(", join(points.subspan(node * mesh.gdim(), mesh.gdim())), ")"));
  }
  return concat("cell ", mesh.input_cell_index()[cell], ", the ", name_of(mesh.cell()), " with vertices ",
                join(vertices), ",");
}

int geometry_degree(Cell cell, int nodes_per_cell) {
  for (int degree = 1; degree <= max_degree; ++degree)
    if (num_lagrange_nodes(cell, degree) == nodes_per_cell) return degree;
  throw MeshError("no ", name_of(cell), " has ", nodes_per_cell, " nodes: those of degree 1, 2, 3, ..., ",
                  max_degree, " have ", num_lagrange_nodes(cell, 1), ", ", num_lagrange_nodes(cell, 2), ", ",
                  num_lagrange_nodes(cell, 3), ", ..., ", num_lagrange_nodes(cell, max_degree));
}

void check_dimensions(int gdim, Cell cell) {
  if (gdim < dimension_of(cell) || gdim > 3)
    throw MeshError("the points have ", gdim, " coordinates each, but those of a ", name_of(cell),
                    " mesh need at least ", dimension_of(cell), " and at most 3; give one row per point");
}

void check_arrays(const MeshArrays& mesh) {
  const auto points = mesh.points;
  const auto cells = mesh.cells;
  const int gdim = mesh.gdim, nodes_per_cell = mesh.nodes_per_cell;
  if (points.size() % gdim != 0)
    throw MeshError("cannot divide ", points.size(), " coordinates into points of ", gdim, " each");
  if (cells.size() % nodes_per_cell != 0)
    throw MeshError("cannot divide ", cells.size(), " node numbers into cells of ", nodes_per_cell, " each");
  if (cells.empty()) throw MeshError("a mesh needs at least one cell, and none was given");

  const auto num_nodes = static_cast<Offset>(points.size() / gdim);
  const auto num_cells = static_cast<Offset>(cells.size() / nodes_per_cell);
  require_indexable(static_cast<double>(num_cells), nodes_per_cell);
  if (num_nodes >= std::numeric_limits<Index>::max())
    throw MeshError("the mesh has ", num_nodes,
                    " points, too many for 32-bit indices: one process holds at most ",
                    std::numeric_limits<Index>::max() - 1);

  const Offset stray =
      first_where(std::ssize(cells), [&](Offset i) { return cells[i] < 0 || cells[i] >= num_nodes; });
  if (stray < std::ssize(cells))
    throw MeshError("cell ", stray / nodes_per_cell, " has node ", cells[stray], ", but there are ",
                    num_nodes, " points, numbered from 0");
  check_distinct_vertices(mesh);

  // A point that no cell uses may be anywhere.
  const Offset size = std::ssize(points);
  if (first_where(size, [&](Offset i) { return !is_in_range(points[i]); }) < size)
    check_points(points, gdim, nodes_in_use(cells, num_nodes), std::identity{});
}

void check_distinct_vertices(const MeshArrays& mesh, std::int64_t first) {
  const Cell cell = mesh.cell;
  const Offset num_cells = mesh.num_cells();
  const auto vertices_of = [&](Offset c) {
    return mesh.cells.subspan(c * mesh.nodes_per_cell, num_vertices(cell));
  };
  const Offset collapsed = first_where(num_cells, [&](Offset c) {
    const auto vertices = vertices_of(c);
    bool repeats = false;
    for (std::size_t i = 1; i < vertices.size(); ++i)
      for (std::size_t j = 0; j < i; ++j) repeats |= vertices[i] == vertices[j];
    return repeats;
  });
  if (collapsed < num_cells)
    throw MeshError("cell ", first + collapsed, " lists a vertex twice: (", join(vertices_of(collapsed)),
                    "). A ", name_of(cell), " needs ", num_vertices(cell), " different ones");
}

void check_points(std::span<const double> points, int gdim, std::span<const Index> nodes,
                  const std::function<std::int64_t(Index)>& input_number) {
  const auto point = [&](Offset i) { return points.subspan(Offset{nodes[i]} * gdim, gdim); };
  const Offset bad =
      first_where(std::ssize(nodes), [&](Offset i) { return !std::ranges::all_of(point(i), is_in_range); });
  if (bad < std::ssize(nodes))
    throw MeshError("node ", input_number(nodes[bad]), " is at (", join(point(bad)),
                    "), but coordinates must be finite");
}

void check_cells(const Mesh& mesh, std::span<const double> points) {
  Inspector inspect(mesh, points);
  const auto cell = static_cast<Index>(first_where(mesh.num_cells(), [inspect](Offset c) mutable {
    return inspect(static_cast<Index>(c)) != Flaw::none;
  }));
  if (cell == mesh.num_cells()) return;
  if (inspect(cell) == Flaw::flat)
    throw MeshError(describe_cell(mesh, points, cell),
                    " has no volume for its size; remove it or mesh again");
  throw MeshError(
      describe_cell(mesh, points, cell),
      " is folded over itself: its Jacobian changes sign. Either it is too distorted, or its nodes are "
      "not in Basix's order",
      is_simplex(mesh.cell()) ? "" : ", in which a face's vertices go (0, 0), (1, 0), (0, 1), (1, 1)");
}

}  // namespace weakform
