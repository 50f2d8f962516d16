// Rivara's bisection. A simplex is only ever cut through the middle of its longest edge, which keeps shapes
// good and needs no record of earlier steps.
//
// The longest edge of a cell is also that of each face that has it. So two cells cut their common face alike,
// as long as they measure its edges with the same bits, and break ties in the same order.
#include <bit>

#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/refine/subdivision.hpp>
#include <weakform/runtime/space/cell_map.hpp>

namespace weakform {
namespace {

/// Those of a simplex with n vertices are the first n (n - 1) / 2. Of two that are equally long, the earlier
/// is cut.
constexpr std::array<std::array<int, 2>, 6> simplex_edges{{{0, 1}, {0, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 3}}};

/// An edge between two vertices, which a periodic mesh may have joined to others.
struct CutEdge {
  Index high, low;
  /// How far it runs along the periodic lattice. Where few cells lie across, only this tells some edges
  /// apart.
  double winding;
};

/// The vertices that halve edges. They are numbered after the mesh's own, in this process only.
class Midpoints {
 public:
  explicit Midpoints(Index num_vertices) : vertices_(num_vertices) {}

  /// A quick look, which is seldom wrong and never misses a cut.
  [[nodiscard]] bool may_be_cut(Index a, Index b) const {
    return (vertices_[std::max(a, b)].low_ends & bit_of(std::min(a, b))) != 0;
  }

  /// -1 if the edge is whole.
  [[nodiscard]] Index find(const CutEdge& edge) const {
    Index middle = vertices_[edge.high].first;
    while (middle >= 0 && (vertices_[middle].low != edge.low || vertices_[middle].winding != edge.winding))
      middle = vertices_[middle].next;
    return middle;
  }

  Index add(const CutEdge& edge) {
    const auto middle = static_cast<Index>(vertices_.size());
    const Index next = std::exchange(vertices_[edge.high].first, middle);
    vertices_[edge.high].low_ends |= bit_of(edge.low);
    vertices_.push_back({.next = next, .low = edge.low, .winding = edge.winding});
    return middle;
  }

 private:
  /// The midpoints of the edges that have one vertex as their high end form a list.
  struct Vertex {
    Index first = -1;
    /// The bits of the low ends in its list.
    std::uint32_t low_ends = 0;
    Index next = -1, low = -1;
    double winding = 0;
  };
  static std::uint32_t bit_of(Index vertex) { return 1U << (vertex & 31); }

  std::vector<Vertex> vertices_;
};

/// A binary tree of pieces for each cell. Cells have `n` vertices.
template <int n>
class Forest {
 public:
  explicit Forest(const Mesh& mesh)
      : mesh_(mesh),
        nodes_(mesh),
        cells_(connectivity_of(mesh)),
        vertex_numbers_(mesh.is_periodic() ? mesh.vertex_numbers() : std::span<const std::int64_t>()),
        vertices_(mesh.entities(0).of_cell.read()),
        around_(group_items(mesh.num_cells(), n, mesh.entities(0).count,
                            [&](Index cell, int k) { return vertices_[cell * n + k]; })),
        midpoints_(mesh.entities(0).count),
        leaves_(filled<Index>(mesh.num_cells(), 1)),
        waits_(mesh.num_cells()) {
    pieces_.reserve(4 * leaves_.size());
    pieces_.resize(leaves_.size());
    for_each_index(mesh.num_cells(), [&](Index cell) {
      pieces_[cell] = {{}, 0, -1};
      std::copy_n(&vertices_[cell * n], n, pieces_[cell].vertices.begin());
    });
    Corners whole{};
    for (int k = 0; k < n; ++k) whole[k][k] = 1;
    add_outline(whole);
    if (mesh.is_periodic() && n > 2) measure_across_seams();
  }

  Subdivision grow(std::span<const Index> marked) && {
    for (const Index cell : marked)
      if (pieces_[cell].halves < 0) bisect(cell, cell);
    do settle();
    while (mesh_.ranks().distributed() && mesh_.ranks().any(copy_owners()));

    parts_.reserve(mesh_, leaves_);
    for_each_index(mesh_.num_cells(), [&](Index cell) {
      list_leaves(cell, cell, is_mirrored(mesh_, cell), &parts_.children[parts_.starts[cell]]);
    });
    return std::move(parts_);
  }

 private:
  static constexpr int num_edges = n * (n - 1) / 2;
  /// The barycentric coordinates of each vertex of a piece.
  using Corners = std::array<std::array<double, n>, n>;
  using Squares = std::array<double, num_edges>;

  /// Where a piece lies in its cell. Many pieces share one.
  struct Outline {
    Corners corners;
    Index placement;
    /// For each edge, the first of the two outlines that its bisection gives, or 0 until that is needed.
    std::array<Index, num_edges> halves = {};
  };

  struct Piece {
    /// The cell's own in the mesh's order, then midpoints from the oldest. Neighbours agree on that order.
    std::array<Index, n> vertices;
    Index outline;
    /// The first of two, or -1 for a leaf.
    Index halves;
  };

  template <class T>
  static std::array<T, n> with_middle(const std::array<T, n>& vertices, int dropped, const T& middle) {
    std::array<T, n> kept;
#pragma GCC unroll 3
    for (int k = 0; k < n - 1; ++k) kept[k] = vertices[k + int{k >= dropped}];
    kept.back() = middle;
    return kept;
  }

  void add_outline(const Corners& corners) {
    std::array<Vec3, n> points{};
    for (int k = 0; k < n; ++k) std::copy_n(&corners[k][1], n - 1, points[k].begin());
    outlines_.push_back({corners, parts_.place(points)});
  }

  Index halves_of(Index outline, int edge) {
    if (outlines_[outline].halves[edge] == 0) {
      outlines_[outline].halves[edge] = static_cast<Index>(outlines_.size());
      const Corners corners = outlines_[outline].corners;
      const auto [a, b] = simplex_edges[edge];
      std::array<double, n> middle{};
      for (int k = 0; k < n; ++k) middle[k] = (corners[a][k] + corners[b][k]) / 2;
      for (const int dropped : {b, a}) add_outline(with_middle(corners, dropped, middle));
    }
    return outlines_[outline].halves[edge];
  }

  /// The squares of the lengths of a cell's edges.
  [[nodiscard]] Squares measure(Index cell) const {
    Squares squares{};
    if (!agreed_squares_.empty()) {
      std::copy_n(&agreed_squares_[Offset{cell} * num_edges], num_edges, squares.begin());
      return squares;
    }
#pragma GCC unroll 6
    for (int e = 0; e < num_edges; ++e) {
      const Vec3 along = nodes_(cell, simplex_edges[e][0]) - nodes_(cell, simplex_edges[e][1]);
      squares[e] = dot(along, along);
    }
    return squares;
  }

  /// Collective. Edges that a seam joins differ by rounding, and all take the length of the longest.
  void measure_across_seams() {
    const Entities& edges = mesh_.entities(1);
    const auto& listed = reference_cell(mesh_.cell()).entities[1];
    std::array<Offset, num_edges> places{};
    for (int e = 0; e < num_edges; ++e)
      places[e] =
          std::ranges::find(listed, std::vector{simplex_edges[e][0], simplex_edges[e][1]}) - listed.begin();
    const auto number_of = [&, of_cell = edges.of_cell.read()](Offset cell, int e) {
      return of_cell[cell * num_edges + places[e]];
    };
    std::vector<double> longest(edges.count);
    for (Index cell = 0; cell < mesh_.num_cells(); ++cell)
      for (int e = 0; const double square : measure(cell)) {
        double& known = longest[number_of(cell, e++)];
        known = std::max(known, square);
      }
    for (Index cell = 0; cell < mesh_.num_cells(); ++cell)
      for (int e = 0; e < num_edges; ++e) agreed_squares_.push_back(longest[number_of(cell, e)]);
    mesh_.cell_halo().update(agreed_squares_, num_edges);
  }

  [[nodiscard]] CutEdge edge_of(Index cell, const Piece& piece, int edge) const {
    auto [high, low] = simplex_edges[edge];
    if (piece.vertices[high] < piece.vertices[low]) std::swap(high, low);
    CutEdge found{piece.vertices[high], piece.vertices[low], 0};
    if (vertex_numbers_.empty()) return found;
    const Corners& corners = outlines_[piece.outline].corners;
    for (int k = 0; k < n; ++k) {
      const std::int64_t steps = vertex_numbers_[cells_[cell][k]] % (1 << Seams::step_bits);
      found.winding += (corners[high][k] - corners[low][k]) * static_cast<double>(steps);
    }
    if (found.high == found.low) found.winding = std::abs(found.winding);
    return found;
  }

  /// Lengths follow from those of the cell's edges. On a face, the terms of the other edges are exactly zero.
  static int longest_edge(const Corners& corners, const Squares& of_cell) {
    Squares squares{};
#pragma GCC unroll 6
    for (int e = 0; e < num_edges; ++e) {
      std::array<double, n> along{};
      for (int k = 0; k < n; ++k)
        along[k] = corners[simplex_edges[e][0]][k] - corners[simplex_edges[e][1]][k];
#pragma GCC unroll 6
      for (int f = 0; f < num_edges; ++f)
        squares[e] -= along[simplex_edges[f][0]] * along[simplex_edges[f][1]] * of_cell[f];
    }
    return static_cast<int>(std::ranges::max_element(squares) - squares.begin());
  }

  void bisect(Index cell, Index leaf) {
    const Piece piece = pieces_[leaf];
    const int edge = longest_edge(outlines_[piece.outline].corners, measure(cell));
    const auto [a, b] = simplex_edges[edge];
    const Index outline = halves_of(piece.outline, edge);
    const CutEdge cut = edge_of(cell, piece, edge);
    Index middle = midpoints_.find(cut);
    if (middle < 0) {
      middle = midpoints_.add(cut);
      wake_cells_at(cell, outlines_[outline].corners.back());
    }
    pieces_[leaf].halves = static_cast<Index>(pieces_.size());
    pieces_.push_back({with_middle(piece.vertices, b, middle), outline, -1});
    pieces_.push_back({with_middle(piece.vertices, a, middle), outline + 1, -1});
    ++leaves_[cell];
  }

  /// Those that may share this point of a cell, the cell itself among them.
  void wake_cells_at(Index cell, const std::array<double, n>& point) {
    std::array<Index, n> shared{};
    int count = 0;
    for (int k = 0; k < n; ++k)
      if (point[k] > 0) shared[count++] = vertices_[cell * n + k];
    for (const Index other : around_[shared[0]]) {
      const auto has = [own = &vertices_[other * n]](Index vertex) {
        int found = 0;
        for (int k = 0; k < n; ++k) found += int{own[k] == vertex};
        return found > 0;
      };
      if (waits_[other] || !has(shared[1]) || !has(shared[count - 1])) continue;
      waits_[other] = 1;
      waiting_.push_back(other);
    }
  }

  [[nodiscard]] bool hangs(Index cell, const Piece& piece) const {
    unsigned suspects = 0;
#pragma GCC unroll 6
    for (int e = 0; e < num_edges; ++e)
      suspects |= unsigned{midpoints_.may_be_cut(piece.vertices[simplex_edges[e][0]],
                                                 piece.vertices[simplex_edges[e][1]])}
                  << e;
    for (; suspects != 0; suspects &= suspects - 1)
      if (midpoints_.find(edge_of(cell, piece, std::countr_zero(suspects))) >= 0) return true;
    return false;
  }

  void mend(Index cell, Index piece) {
    if (pieces_[piece].halves < 0) {
      if (!hangs(cell, pieces_[piece])) return;
      bisect(cell, piece);
    }
    for (const int side : {0, 1}) mend(cell, pieces_[piece].halves + side);
  }

  /// Bisects until nothing hangs in this process. The order of the work does not change the result.
  void settle() {
    while (!waiting_.empty())
      for (const Index cell : std::exchange(waiting_, {})) {
        waits_[cell] = 0;
        mend(cell, cell);
      }
  }

  /// Whether each piece of a tree is bisected, parents first.
  void describe_tree(std::int64_t key, Index piece, std::vector<Posting<std::uint8_t>>& out) const {
    const Index halves = pieces_[piece].halves;
    out.push_back({key, halves >= 0});
    for (int side = 0; halves >= 0 && side < 2; ++side) describe_tree(key, halves + side, out);
  }

  /// Takes such a description from the front of `tree`, and makes the cuts that are missing here.
  void graft(Index cell, Index piece, std::span<const std::uint8_t>& tree) {
    if (std::exchange(tree, tree.subspan(1)).front() == 0) return;
    if (pieces_[piece].halves < 0) bisect(cell, piece);
    for (const int side : {0, 1}) graft(cell, pieces_[piece].halves + side, tree);
  }

  /// Collective. Cuts each ghost as its owner has, and says whether any changed.
  bool copy_owners() {
    const auto numbers = mesh_.input_cell_index();
    const Index owned = mesh_.layers().owned;
    std::vector<Posting<std::uint8_t>> trees;
    for (const Index cell : mesh_.cell_halo().shared())
      if (leaves_[cell] > 1) describe_tree(numbers[cell], cell, trees);
    const Found<std::uint8_t> found = look_up(mesh_.ranks(), trees, numbers.subspan(owned));
    const std::size_t before = pieces_.size();
    for (Index ghost = owned; ghost < mesh_.num_cells(); ++ghost)
      if (std::span<const std::uint8_t> tree = found[ghost - owned]; !tree.empty()) graft(ghost, ghost, tree);
    return pieces_.size() > before;
  }

  ChildCell* list_leaves(Index cell, Index piece, bool mirrored, ChildCell* out) const {
    if (const Index halves = pieces_[piece].halves; halves >= 0)
      return list_leaves(cell, halves + 1, mirrored, list_leaves(cell, halves, mirrored, out));
    *out = {cell, outlines_[pieces_[piece].outline].placement + (mirrored ? 1 : 0)};
    return out + 1;
  }

  const Mesh& mesh_;
  CellNodes nodes_;
  Connectivity cells_;
  /// These two are empty unless the mesh is periodic.
  std::span<const std::int64_t> vertex_numbers_;
  std::vector<double> agreed_squares_;
  std::span<const Index> vertices_;
  Groups around_;
  Midpoints midpoints_;
  std::vector<Outline> outlines_;
  /// The cells themselves come first.
  Unset<Piece> pieces_;
  /// How many each cell has.
  Unset<Index> leaves_;
  /// The cells in which a vertex may hang.
  std::vector<Index> waiting_;
  std::vector<std::uint8_t> waits_;
  Subdivision parts_;
};

}  // namespace

Subdivision bisect_marked(const Mesh& mesh, std::span<const Index> cells) {
  switch (mesh.tdim()) {
    case 1: return Forest<2>(mesh).grow(cells);
    case 2: return Forest<3>(mesh).grow(cells);
    default: return Forest<4>(mesh).grow(cells);
  }
}

}  // namespace weakform
