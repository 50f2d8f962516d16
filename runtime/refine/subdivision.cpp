#include <weakform/runtime/refine/subdivision.hpp>

#include <weakform/runtime/space/cell_map.hpp>

namespace weakform {
namespace {

/// A child simplex, each of whose vertices is the middle of two of the parent's, or of one twice.
using Middles = std::vector<std::array<int, 2>>;

/// The tetrahedron's vertices in two pairs. A diagonal of the octahedron joins the middles of the pairs.
constexpr std::array<std::array<int, 4>, 3> diagonals{{{0, 2, 1, 3}, {0, 3, 1, 2}, {0, 1, 2, 3}}};

std::vector<Middles> halved_simplex(int tdim, const std::array<int, 4>& diagonal) {
  std::vector<Middles> children(tdim + 1);
  for (int corner = 0; corner <= tdim; ++corner)
    for (int other = 0; other <= tdim; ++other) children[corner].push_back({corner, other});
  if (tdim == 2) children.push_back({{1, 2}, {0, 2}, {0, 1}});
  if (tdim == 3) {
    const auto [a, b, c, d] = diagonal;
    const Middles ring{{a, c}, {a, d}, {b, d}, {b, c}};
    for (int k = 0; k < 4; ++k) children.push_back({{a, b}, {c, d}, ring[k], ring[(k + 1) % 4]});
  }
  return children;
}

/// The same for a box, by the corners that Subdivision::place takes.
std::vector<Middles> halved_box(int tdim) {
  std::vector<Middles> children;
  for (int corner = 0; corner < 1 << tdim; ++corner) {
    Middles& child = children.emplace_back(Middles{{corner, 0}});
    for (int axis = 0; axis < tdim; ++axis) child.push_back({corner, 1 << axis});
  }
  return children;
}

int shortest_diagonal(const CellNodes& nodes, Index cell) {
  std::array<double, diagonals.size()> squares{};
  for (std::size_t k = 0; k < diagonals.size(); ++k) {
    const auto [a, b, c, d] = diagonals[k];
    const Vec3 across = (nodes(cell, a) - nodes(cell, c)) + (nodes(cell, b) - nodes(cell, d));
    squares[k] = dot(across, across);
  }
  // Rounding must not choose between equal ones, or a regular mesh would turn irregular.
  const double near_shortest = std::ranges::min(squares) * (1 + 1e-9);
  return static_cast<int>(
      std::ranges::find_if(squares, [&](double square) { return square <= near_shortest; }) -
      squares.begin());
}

}  // namespace

Index Subdivision::place(std::span<const Vec3> corners) {
  const auto tdim = static_cast<int>(corners.size()) - 1;
  const auto from = [&](int first, int second) {
    ChildPlacement placement{corners[first], {corners[second] - corners[first]}};
    for (int k = 2; k <= tdim; ++k) placement.axes[k - 1] = corners[k] - corners[first];
    return placement;
  };
  const bool keeps = oriented_volume(from(0, 1).axes, tdim)[tdim == 1 ? 0 : 2] > 0;
  placements.push_back(keeps ? from(0, 1) : from(1, 0));
  placements.push_back(keeps ? from(1, 0) : from(0, 1));
  return static_cast<Index>(placements.size()) - 2;
}

void Subdivision::reserve(const Mesh& mesh, std::span<const Index> counts) {
  const RunningSum sums(std::ssize(counts), [&](Offset cell) { return counts[cell]; });
  mesh.ranks().together([&] { require_indexable(static_cast<double>(sums.total()), mesh.nodes_per_cell()); });
  starts.resize(counts.size() + 1);
  sums.for_each([&](Offset cell, Offset first) { starts[cell] = static_cast<Index>(first); });
  starts.back() = static_cast<Index>(sums.total());
  children.resize(sums.total());
}

bool is_mirrored(const Mesh& mesh, Index cell) {
  const auto places = mesh.input_node_order(cell).first(num_vertices(mesh.cell()));
  bool odd = false;
  for (std::size_t i = 1; i < places.size(); ++i)
    for (std::size_t j = 0; j < i; ++j) odd ^= places[j] > places[i];
  return odd;
}

Subdivision halve_all(const Mesh& mesh) {
  const Cell kind = mesh.cell();
  const int tdim = mesh.tdim(), count = 1 << tdim;
  const auto& vertices = reference_cell(kind).vertices;
  Subdivision parts;
  std::vector<Index> patterns;
  for (const auto& diagonal : std::span(diagonals).first(kind == Cell::tetrahedron ? diagonals.size() : 1))
    for (const Middles& child : is_simplex(kind) ? halved_simplex(tdim, diagonal) : halved_box(tdim)) {
      std::vector<Vec3> corners;
      for (const auto& [a, b] : child) corners.push_back(0.5 * (Vec3{vertices[a]} + Vec3{vertices[b]}));
      patterns.push_back(parts.place(corners));
      if (!is_simplex(kind)) parts.placements.pop_back();  // A box is never mirrored.
    }

  parts.reserve(mesh, filled<Index>(mesh.num_cells(), count));
  for_each_index(mesh.num_cells(), [&, nodes = CellNodes(mesh)](Index cell) {
    const int pattern = kind == Cell::tetrahedron ? shortest_diagonal(nodes, cell) : 0;
    const int mirror = is_mirrored(mesh, cell) ? 1 : 0;
    for (int k = 0; k < count; ++k)
      parts.children[cell * count + k] = {cell, patterns[pattern * count + k] + mirror};
  });
  return parts;
}

}  // namespace weakform
