// Every rank gets the whole boundary, which is small beside its own cells, and finds the same seams.
#include <set>

#include <weakform/core/activity.hpp>
#include <weakform/core/facet_closure.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/mesh/tangling.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/mesh/with_seams.hpp>

namespace weakform {
namespace {

/// How far a node may be from its image, over the shortest edge at the boundary.
constexpr double seam_tolerance = 1e-4;

struct BoundaryNode {
  std::int64_t number;
  Vec3 x;
};

/// The facets that may be joined: the exterior ones, and both sides of any seam.
class Boundary {
 public:
  explicit Boundary(const Mesh& mesh) : corners_(reference_cell(mesh.cell()).facets()[0].size()) {
    std::vector<BoundaryNode> listed;
    for (const std::vector<BoundaryNode>& parcel :
         mesh.ranks().deliver(std::vector(mesh.ranks().size(), list_own(mesh))))
      listed.insert(listed.end(), parcel.begin(), parcel.end());
    tolerance_ = seam_tolerance * mesh.ranks().min(shortest_edge_);
    nodes = listed;
    const auto key = [](const BoundaryNode& node) { return std::pair(height_of(node.x), node.number); };
    std::ranges::sort(nodes, {}, key);
    nodes.erase(std::ranges::unique(nodes, {}, &BoundaryNode::number).begin(), nodes.end());
    for (const BoundaryNode& node : listed)
      rows_.push_back(
          static_cast<Index>(std::ranges::lower_bound(nodes, key(node), {}, key) - nodes.begin()));
    for (std::size_t f = 0; f < size(); ++f) by_vertices_.emplace(vertices_of(facet(f)), f);
  }

  [[nodiscard]] std::size_t size() const { return rows_.size() / width_; }
  /// Its nodes, vertices first.
  [[nodiscard]] std::span<const Index> facet(std::size_t f) const {
    return std::span(rows_).subspan(f * width_, width_);
  }

  [[nodiscard]] Vec3 centre(std::size_t f) const {
    Vec3 sum{};
    for (const Index node : facet(f).first(corners_)) sum = sum + nodes[node].x;
    return 1.0 / static_cast<double>(corners_) * sum;
  }

  /// The other facet that this one is moved onto, if there is one. `images` receives those of its nodes.
  std::optional<std::size_t> image_of(std::size_t f, const Vec3& step, std::vector<Index>& images) const {
    images.clear();
    for (const Index node : facet(f))
      if (images.emplace_back(node_at(nodes[node].x + step)) < 0) return std::nullopt;
    const auto found = by_vertices_.find(vertices_of(images));
    return found == by_vertices_.end() || found->second == f ? std::nullopt : std::optional(found->second);
  }

  std::vector<BoundaryNode> nodes;

 private:
  /// Along a direction that no grid follows.
  static double height_of(const Vec3& x) { return dot(x, {{0.5773, 0.6451, 0.5003}}); }

  [[nodiscard]] Index node_at(const Vec3& x) const {
    auto near = std::ranges::lower_bound(nodes, height_of(x) - tolerance_, {},
                                         [](const BoundaryNode& node) { return height_of(node.x); });
    for (; near != nodes.end() && height_of(near->x) <= height_of(x) + tolerance_; ++near)
      if (length(near->x - x) <= tolerance_) return static_cast<Index>(near - nodes.begin());
    return -1;
  }

  [[nodiscard]] std::array<Index, 4> vertices_of(std::span<const Index> facet_nodes) const {
    std::array<Index, 4> vertices{};
    std::ranges::copy(facet_nodes.first(corners_), vertices.begin());
    return ascending(vertices);
  }

  std::vector<BoundaryNode> list_own(const Mesh& mesh) {
    const Basis& geometry = *mesh.geometry().fields()[0].basis;
    const Connectivity cells = connectivity_of(mesh);
    const auto x = [&, points = mesh.points().read()](Index node) {
      return point_at(points, mesh.gdim(), node);
    };
    const ReferenceCell& reference = reference_cell(mesh.cell());
    const auto nodes_of = [&](const CellFacet& side) {
      std::vector<Index> found;
      for (const int k : functions_on_facet(geometry, side.local)) found.push_back(cells[side.cell][k]);
      return found;
    };
    width_ = functions_on_facet(geometry, 0).size();
    std::vector<BoundaryNode> listed;
    for (const Facet& facet : mesh.facets()) {
      if (!facet.exterior() &&
          (!mesh.is_periodic() || std::ranges::is_permutation(nodes_of(facet.first), nodes_of(facet.second))))
        continue;
      for (const CellFacet& side : {facet.first, facet.second}) {
        if (side.cell < 0 || side.cell >= mesh.layers().owned) continue;
        for (const Index node : nodes_of(side)) listed.push_back({mesh.input_node_index()[node], x(node)});
        for (const std::vector<int>& ends : reference.entities[1])
          shortest_edge_ =
              std::min(shortest_edge_, length(x(cells[side.cell][ends[0]]) - x(cells[side.cell][ends[1]])));
      }
    }
    return listed;
  }

  std::size_t corners_, width_ = 1;
  double shortest_edge_ = std::numeric_limits<double>::max(), tolerance_ = 0;
  std::vector<Index> rows_;
  std::map<std::array<Index, 4>, std::size_t> by_vertices_;
};

std::string describe_point(const Mesh& mesh, const Vec3& x) {
  return concat("(", join(std::span(x).first(mesh.gdim())), ")");
}

/// Counts the steps along some translations that make up a displacement.
class Lattice {
 public:
  explicit Lattice(std::span<const Translation> translations) {
    std::vector<Vec3> axes, orthonormal;
    const auto admit = [&](const Vec3& axis, double least) {
      Vec3 rest = axis;
      for (const Vec3& known : orthonormal) rest = rest - dot(rest, known) * known;
      if (length(rest) <= least * length(axis)) return;
      axes.push_back(axis);
      orthonormal.push_back(1 / length(rest) * rest);
    };
    for (const Translation& translation : translations) admit({translation}, 1e-3);
    rank_ = axes.size();
    for (const Translation& axis : {Translation{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) admit({axis}, 0.4);
    for (std::size_t a = 0; a < 3; ++a) {
      const Vec3 normal = cross(axes.at((a + 1) % 3), axes.at((a + 2) % 3));
      duals_.at(a) = 1 / dot(normal, axes.at(a)) * normal;
    }
  }

  /// As Seams has them.
  [[nodiscard]] std::int64_t steps_of(const Vec3& displacement) const {
    std::int64_t code = Seams::no_steps;
    for (std::size_t a = 0; a < rank_; ++a) {
      const double steps = dot(duals_.at(a), displacement);
      if (std::abs(steps) > 3.5 || std::abs(steps - std::round(steps)) > 0.01)
        throw MeshError("these translations do not make a lattice that the mesh is one cell of.");
      code += std::llround(steps) * (std::int64_t{1} << 4 * a);
    }
    return code;
  }

 private:
  std::size_t rank_;
  std::array<Vec3, 3> duals_{};
};

class SeamFinder {
 public:
  explicit SeamFinder(const Mesh& mesh) : mesh_(mesh), boundary_(mesh), lowest_(boundary_.nodes.size()) {
    std::iota(lowest_.begin(), lowest_.end(), 0);
  }

  void join(const Vec3& step) {
    std::vector<bool> leaves(boundary_.size()), arrives(boundary_.size());
    std::vector<Index> images;
    std::optional<std::array<std::int64_t, 2>> example;
    for (std::size_t f = 0; f < boundary_.size(); ++f) {
      const auto image = boundary_.image_of(f, step, images);
      if (!image) continue;
      leaves[f] = arrives[*image] = true;
      for (std::size_t k = 0; k < images.size(); ++k) {
        unite(boundary_.facet(f)[k], images[k]);
        const std::array pair{boundary_.nodes[boundary_.facet(f)[k]].number,
                              boundary_.nodes[images[k]].number};
        example = std::min(pair, example.value_or(pair));
      }
    }
    std::vector<Probe> strays;
    for (std::size_t f = 0; f < boundary_.size(); ++f) {
      if (!leaves[f]) strays.push_back({boundary_.centre(f) + step});
      if (!arrives[f]) strays.push_back({boundary_.centre(f) - step});
    }
    mesh_.ranks().together([&] {
      for (std::size_t i = 0; const Location& found : locate(mesh_, strays)) {
        if (found.cell >= 0)
          throw MeshError("the sides that the translation ", describe_point(mesh_, step),
                          " joins do not match: a facet is moved to ", describe_point(mesh_, strays[i].x),
                          ", where the mesh has no such facet on its boundary. Mesh the two sides alike, as "
                          "Gmsh's Periodic does.");
        ++i;
      }
    });
    if (!example)
      throw MeshError(
          "the translation ", describe_point(mesh_, step),
          " takes no side of the mesh onto another. Give the vector from one side to the opposite one.");
    seams_.examples.push_back(*example);
  }

  Seams finish(const Lattice& lattice) && {
    for (const Index node : joined_) {
      const BoundaryNode &own = boundary_.nodes[node], &lowest = boundary_.nodes[lowest_of(node)];
      seams_.numbers[own.number] = lowest.number << Seams::step_bits | lattice.steps_of(own.x - lowest.x);
    }
    return std::move(seams_);
  }

 private:
  [[nodiscard]] Index lowest_of(Index node) const {
    while (lowest_[node] != node) node = lowest_[node];
    return node;
  }

  void unite(Index a, Index b) {
    joined_.insert({a, b});
    const auto [low, high] = std::ranges::minmax({lowest_of(a), lowest_of(b)}, {},
                                                 [&](Index node) { return boundary_.nodes[node].number; });
    lowest_[high] = low;
  }

  const Mesh& mesh_;
  Boundary boundary_;
  std::vector<Index> lowest_;
  std::set<Index> joined_;
  Seams seams_;
};

}  // namespace

Mesh join_sides(const Mesh& mesh, std::vector<Translation> translations) {
  const Activity timed("build mesh");
  if (translations.empty())
    throw MeshError("a periodic mesh needs at least one translation, such as (1, 0).");
  for (const Translation& step : translations)
    if (!std::isfinite(length(Vec3{step})) || length(Vec3{step}) == 0)
      throw MeshError("a periodic translation must be finite, and not zero.");
  std::ranges::copy(mesh.translations(), std::inserter(translations, translations.begin()));
  SeamFinder finder(mesh);
  for (const Translation& step : translations) finder.join({step});
  auto seams = std::make_shared<const Seams>(std::move(finder).finish(Lattice(translations)));

  Mesh joined = with_seams(mesh, std::move(seams));
  inherit_tags(mesh, [numbers = mesh.input_cell_index()](Index cell) { return numbers[cell]; }, joined);
  return joined;
}

void check_seams(const Mesh& mesh, std::span<const double> moved) {
  if (!mesh.is_periodic()) return;
  const auto corners_of = [&](const CellFacet& side) {
    std::vector<Index> nodes;
    for (const int vertex : reference_cell(mesh.cell()).facets()[side.local])
      nodes.push_back(mesh.cells().read()[Offset{side.cell} * mesh.nodes_per_cell() + vertex]);
    return nodes;
  };
  const auto distance = [&](Index a, Index b) {
    return length(point_at(moved, mesh.gdim(), a) - point_at(moved, mesh.gdim(), b));
  };
  for (const Facet& facet : mesh.facets()) {
    if (facet.exterior()) continue;
    const std::vector<Index> first = corners_of(facet.first), second = corners_of(facet.second);
    if (std::ranges::is_permutation(first, second)) continue;
    const auto twin = match_vertices(mesh, first, mesh, second);
    for (std::size_t j = 0; j < second.size(); ++j)
      for (std::size_t k = 0; k < j; ++k)
        if (const double own = distance(second[j], second[k]);
            std::abs(distance(first[twin.at(j)], first[twin.at(k)]) - own) > seam_tolerance * own)
          throw MeshError("the two sides of a periodic seam differ at node ",
                          mesh.input_node_index()[second[j]], ". Move both alike.");
  }
}

std::vector<Translation> Mesh::translations() const {
  if (!is_periodic()) return {};
  if (parent()) return parent()->translations();
  std::vector<std::int64_t> nodes;
  for (const auto& [from, to] : lineage().seams->examples) nodes.insert(nodes.end(), {from, to});
  const Unset<double> x = points_of(*this, nodes);
  std::vector<Translation> steps;
  for (std::size_t k = 0; k < nodes.size(); k += 2)
    steps.push_back(point_at(x, gdim(), k + 1) - point_at(x, gdim(), k));
  return steps;
}

}  // namespace weakform
