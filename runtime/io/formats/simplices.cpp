#include <weakform/runtime/io/formats/simplices.hpp>

#include <bit>

#include <weakform/runtime/io/formats/added_nodes.hpp>
#include <weakform/runtime/mesh/geometry.hpp>

// A solid is cut into the cones from its lowest node over the faces that do not have it, and a face along the
// diagonal from its own lowest node. Neighbours then agree without looking at each other.

namespace weakform {
namespace {

using Nodes = std::span<const Index>;
/// Corners are places among an element's nodes.
using Polygon = std::vector<int>;
using Corners = std::array<int, 3>;
using Halves = std::array<Corners, 2>;

/// Each goes around the same way, seen from outside.
const std::vector<Polygon>& faces_of(Figure figure) {
  static const std::map<Figure, std::vector<Polygon>> faces{
      {Figure::triangle, {{0, 1, 2}}},
      {Figure::quadrilateral, {{0, 1, 2, 3}}},
      {Figure::tetrahedron, {{0, 2, 1}, {0, 1, 3}, {1, 2, 3}, {2, 0, 3}}},
      {Figure::pyramid, {{0, 3, 2, 1}, {0, 1, 4}, {1, 2, 4}, {2, 3, 4}, {3, 0, 4}}},
      {Figure::prism, {{0, 2, 1}, {3, 4, 5}, {0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}}},
      {Figure::hexahedron,
       {{0, 3, 2, 1}, {4, 5, 6, 7}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}}}};
  return faces.at(figure);
}

/// On either side of the diagonal from this corner.
Halves halves_from(const Polygon& face, std::size_t corner) {
  const auto at = [&](std::size_t k) { return face[(corner + k) % 4]; };
  return {{{at(0), at(1), at(2)}, {at(0), at(2), at(3)}}};
}

std::size_t lowest_corner(const Polygon& face, Nodes nodes) {
  return std::ranges::min_element(face, {}, [&](int k) { return nodes[k]; }) - face.begin();
}

/// Many programs write a triangle or a prism as a quadrilateral or hexahedron that repeats a vertex.
bool is_collapsed(const Corners& corners, Nodes nodes) {
  const auto [a, b, c] = corners;
  return nodes[a] == nodes[b] || nodes[b] == nodes[c] || nodes[c] == nodes[a];
}

std::array<Index, 3> sorted_nodes(const Corners& corners, Nodes nodes) {
  std::array<Index, 3> sorted{nodes[corners[0]], nodes[corners[1]], nodes[corners[2]]};
  std::ranges::sort(sorted);
  return sorted;
}

void append(Nodes nodes, MeshFile::Elements& list) {
  std::ranges::copy(nodes, std::back_inserter(list.nodes));
}

/// Appends the simplices of one cell after another to a list.
class Cutter {
 public:
  Cutter(const MeshFile& file, MeshFile::Elements& pieces) : file_(file), pieces_(pieces), added_(file) {
    supports_[pieces.type.figure] = quadratic_nodes(pieces.type.figure, file.node_order);
    for (const MeshFile::Elements* list : file.cells()) {
      supports_[list->type.figure] = quadratic_nodes(list->type.figure, file.node_order);
      if (list->type.dimension() == 3) note_triangles(*list);
    }
    std::ranges::sort(triangles_);
  }

  void cut(const ElementType& type, Nodes nodes) {
    figure_ = type.figure;
    nodes_ = nodes;
    vertices_ = nodes.first(type.vertices());
    if (type.is_simplex()) return append(nodes, pieces_);
    if (type.degree == 2) require_exact();
    type.dimension() == 2 ? cut_quadrilateral() : cut_solid();
  }

  [[nodiscard]] const AddedNodes& added() const { return added_; }

 private:
  [[nodiscard]] Vec3 x(int place) const { return point_at(file_.points, 3, nodes_[place]); }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    throw MeshError("the ", ElementType{figure_}.name(), " with vertices at (", join(x(0)), ") and (",
                    join(x(2)), ") cannot be cut into simplices: ", cause...);
  }

  void note_triangles(const MeshFile::Elements& list) {
    for (const Polygon& face : faces_of(list.type.figure))
      for (Offset i = 0; face.size() == 3 && i < list.size(); ++i)
        triangles_.push_back(sorted_nodes({face[0], face[1], face[2]}, list[i]));
  }

  /// The place of the node of degree 2 halfway between two vertices. Edges come before faces, and those
  /// before the cell.
  [[nodiscard]] int between(int a, int b) const {
    const std::vector<VertexSet>& supports = supports_.at(figure_);
    const VertexSet both = 1U << a | 1U << b;
    return static_cast<int>(std::ranges::find_if(supports, [&](VertexSet s) { return (s & both) == both; }) -
                            supports.begin());
  }

  void add_simplex(std::initializer_list<int> corners) {
    for (const int corner : corners) pieces_.nodes.push_back(nodes_[corner]);
    if (pieces_.type.degree == 1) return;
    for (const VertexSet edge : std::span(supports_.at(pieces_.type.figure)).subspan(corners.size())) {
      const int a = std::data(corners)[std::countr_zero(edge)];
      const int b = std::data(corners)[std::bit_width(edge) - 1];
      pieces_.nodes.push_back(nodes_[between(a, b)]);
    }
  }

  /// Two triangles of degree 2 cover a face that is flat, or whose map has no terms of a higher degree.
  [[nodiscard]] bool survives_cutting(const Polygon& face) const {
    constexpr double tolerance = 1e-4;  // Text files may have no more than six digits.
    const Vec3 centre = x(between(face[0], face[2]));
    const Vec3 normal = cross(x(face[2]) - x(face[0]), x(face[3]) - x(face[1]));
    const double slack = tolerance * length(x(face[2]) - x(face[0]));
    const auto corner = [&](int k) { return x(face[k % 4]); };
    const auto middle = [&](int k) { return x(between(face[k % 4], face[(k + 1) % 4])); };
    bool flat = true, quadratic = true;
    for (int k = 0; k < 4; ++k) {
      for (const Vec3& node : {corner(k), middle(k)})
        flat = flat && std::abs(dot(node - centre, normal)) <= slack * length(normal);
      const Vec3 bend_of_edge = corner(k) + corner(k + 1) - 2 * middle(k);
      const Vec3 bend_inside = middle(k + 1) + middle(k + 3) - 2 * centre;
      quadratic = quadratic && length(bend_of_edge - bend_inside) <= 2 * slack;
    }
    return flat || quadratic;
  }

  void require_exact() const {
    for (const Index vertex : vertices_)
      if (std::ranges::count(vertices_, vertex) > 1) refuse("it is of degree 2 and lists a vertex twice");
    for (const Polygon& face : faces_of(figure_))
      if (face.size() == 4 && !survives_cutting(face))
        refuse("it is curved, and cutting would change its shape. Mesh with simplices, or at degree 1");
  }

  /// No neighbour sees the diagonal, so it is the one that gives the better triangles.
  void cut_quadrilateral() {
    const Vec3 normal = cross(x(2) - x(0), x(3) - x(1));
    const auto quality = [&](const Halves& halves) {
      double worst = std::numeric_limits<double>::infinity();
      for (const Corners& half : halves) {
        const Vec3 u = x(half[1]) - x(half[0]), v = x(half[2]) - x(half[0]), w = u - v;
        if (!is_collapsed(half, nodes_))
          worst = std::min(worst, dot(cross(u, v), normal) / (dot(u, u) + dot(v, v) + dot(w, w)));
      }
      return worst;
    };
    const Polygon& face = faces_of(figure_)[0];
    const Halves first = halves_from(face, lowest_corner(face, nodes_));
    const Halves second = halves_from(face, lowest_corner(face, nodes_) + 1);
    const Halves& best = quality(second) > 1.001 * quality(first) ? second : first;
    if (!(quality(best) > 0) || std::ranges::all_of(best, [&](auto& h) { return is_collapsed(h, nodes_); }))
      refuse("it has no area, or is folded over itself");
    for (const Corners& half : best)
      if (!is_collapsed(half, nodes_)) add_simplex({half[0], half[1], half[2]});
  }

  /// The triangles of the faces that do not have this node.
  void find_bases(Index apex) {
    bases_.clear();
    for (const Polygon& face : faces_of(figure_)) {
      if (std::ranges::any_of(face, [&](int k) { return nodes_[k] == apex; })) continue;
      if (face.size() == 3)
        bases_.push_back({face[0], face[1], face[2]});
      else
        std::ranges::copy(halves_from(face, lowest_corner(face, nodes_)), std::back_inserter(bases_));
    }
    std::erase_if(bases_, [&](const Corners& base) { return is_collapsed(base, nodes_); });
  }

  /// Whether the cones over the bases all have a volume, of one sign.
  [[nodiscard]] bool sees_bases(const Vec3& apex) const {
    double total = 0, least = std::numeric_limits<double>::infinity(), most = -least;
    for (const auto [a, b, c] : bases_) {
      const double volume = dot(cross(x(a) - apex, x(b) - apex), x(c) - apex);
      total += volume;
      least = std::min(least, volume);
      most = std::max(most, volume);
    }
    return total != 0 && std::min(least / total, most / total) > 1e-9;
  }

  void require_no_other_diagonal() const {
    for (const Polygon& face : faces_of(figure_)) {
      if (face.size() == 3) continue;
      const Halves other = halves_from(face, lowest_corner(face, nodes_) + 1);
      if (std::ranges::all_of(other, [&](const Corners& half) {
            return std::ranges::binary_search(triangles_, sorted_nodes(half, nodes_));
          }))
        refuse("one of its faces meets two triangles, so the file's cells do not meet face to face");
    }
  }

  void cut_solid() {
    require_no_other_diagonal();
    const auto apex = static_cast<int>(std::ranges::min_element(vertices_) - vertices_.begin());
    find_bases(nodes_[apex]);
    if (!sees_bases(x(apex))) return cut_from_centre();
    for (const auto [a, b, c] : bases_) add_simplex({apex, a, b, c});
  }

  /// For a cell that is too twisted for its lowest vertex to see all its faces.
  void cut_from_centre() {
    std::vector<AddedNodes::Term> mean;
    Vec3 centre{};
    for (int k = 0; k < std::ssize(vertices_); ++k) {
      mean.push_back({nodes_[k], 1.0 / std::ssize(vertices_)});
      centre = centre + mean.back().weight * x(k);
    }
    find_bases(-1);
    if (pieces_.type.degree != 1 || !sees_bases(centre)) refuse("it is flat or too distorted; mesh again");

    // A cell that is listed again must give the same pieces.
    std::vector<Index> sorted(vertices_.begin(), vertices_.end());
    std::ranges::sort(sorted);
    const auto [entry, is_new] = centres_.try_emplace(sorted);
    if (is_new) entry->second = added_.add(mean);
    for (const auto [a, b, c] : bases_)
      pieces_.nodes.insert(pieces_.nodes.end(), {entry->second, nodes_[a], nodes_[b], nodes_[c]});
  }

  const MeshFile& file_;
  MeshFile::Elements& pieces_;
  AddedNodes added_;
  std::map<Figure, std::vector<VertexSet>> supports_;
  /// The faces that are triangles already, ascending.
  std::vector<std::array<Index, 3>> triangles_;
  std::map<std::vector<Index>, Index> centres_;

  // The cell in hand.
  Figure figure_{};
  Nodes nodes_, vertices_;
  std::vector<Corners> bases_;
};

/// Has `cut` append the nodes of each element's pieces, and gives those the element's number and groups.
template <class Cut>
void cut_lists(const std::vector<const MeshFile::Elements*>& lists, MeshFile::Elements& pieces, Cut cut) {
  std::vector<std::pair<std::size_t, Offset>> order;
  std::vector<std::vector<std::pair<Offset, Offset>>> pieces_of;
  for (std::size_t l = 0; l < lists.size(); ++l) {
    pieces_of.emplace_back(lists[l]->size());
    for (Offset i = 0; i < lists[l]->size(); ++i) order.emplace_back(l, i);
  }
  std::ranges::stable_sort(order, {}, [&](const auto& at) { return lists[at.first]->numbers[at.second]; });
  for (const auto& [l, i] : order) {
    const Offset first = pieces.size();
    cut(lists[l]->type, (*lists[l])[i]);
    pieces.numbers.resize(pieces.nodes.size() / pieces.width(), lists[l]->numbers[i]);
    pieces_of[l][i] = {first, pieces.size()};
  }
  for (std::size_t l = 0; l < lists.size(); ++l)
    for (const auto& [group, members] : lists[l]->groups)
      for (std::vector<std::int64_t>& all = pieces.groups[group]; const std::int64_t member : members)
        for (auto [piece, end] = pieces_of[l][member]; piece < end; ++piece) all.push_back(piece);
}

void replace_with(MeshFile& file, MeshFile::Elements pieces) {
  const ElementType type = pieces.type;
  std::erase_if(file.elements,
                [&](const auto& entry) { return entry.first.dimension() == type.dimension(); });
  file.elements.emplace(type, std::move(pieces));
}

/// Only their vertices matter.
void cut_faces(MeshFile& file) {
  MeshFile::Elements triangles{{Figure::triangle}};
  cut_lists(file.lists_of_dimension(2), triangles, [&](const ElementType& type, Nodes nodes) {
    if (type.is_simplex()) return append(nodes.first(3), triangles);
    const Polygon& face = faces_of(type.figure)[0];
    for (const Corners& half : halves_from(face, lowest_corner(face, nodes)))
      if (!is_collapsed(half, nodes))
        for (const int corner : half) triangles.nodes.push_back(nodes[corner]);
  });
  replace_with(file, std::move(triangles));
}

}  // namespace

void cut_into_simplices(MeshFile& file) {
  const std::vector<const MeshFile::Elements*> cells = file.cells();
  if (std::ranges::all_of(cells, [](const auto* list) { return list->type.is_simplex(); })) return;
  const int degree = cells[0]->type.degree, dimension = cells[0]->type.dimension();
  if (std::ranges::any_of(cells, [&](const auto* list) { return list->type.degree != degree || degree > 2; }))
    throw MeshError("its cells (", file.describe_cells(),
                    ") cannot be cut into simplices, for which they must all be of degree 1, or all of 2");

  MeshFile::Elements pieces{{dimension == 2 ? Figure::triangle : Figure::tetrahedron, degree}};
  Cutter cutter(file, pieces);
  cut_lists(cells, pieces, [&](const ElementType& type, Nodes nodes) { cutter.cut(type, nodes); });
  cutter.added().append_to(file);
  replace_with(file, std::move(pieces));
  if (dimension == 3) cut_faces(file);
}

}  // namespace weakform
