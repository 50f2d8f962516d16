#include <weakform/runtime/io/output/tessellation.hpp>

#include <weakform/runtime/space/cell_map.hpp>
#include <weakform/runtime/space/evaluation.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

/// The squares or segments of all lattices together: what looks smooth, and what is still quick to draw.
constexpr double smooth_surface = 10'000, smooth_curve = 2'000, affordable = 250'000;

int divisions_for(Offset faces, bool curve, Detail detail) {
  const auto within = [&](double pieces) {
    const double each = pieces / std::max<double>(faces, 1);
    return std::max(static_cast<int>(curve ? each : std::sqrt(each)), 1);
  };
  const int least = std::min(detail.least, within(affordable));
  return std::min(std::max(within(curve ? smooth_curve : smooth_surface), least), detail.most);
}

/// The points (i, j) of a segment, a triangle or a square whose edges are cut into n parts.
struct Lattice {
  Cell shape;
  int n;

  [[nodiscard]] int rows() const { return shape == Cell::interval ? 1 : n + 1; }
  [[nodiscard]] int length(int j) const { return shape == Cell::triangle ? n + 1 - j : n + 1; }
  int operator()(int i, int j) const {
    return j * (n + 1) - (shape == Cell::triangle ? j * (j - 1) / 2 : 0) + i;
  }

  [[nodiscard]] std::vector<int> triangles() const {
    const Lattice& at = *this;
    std::vector<int> all;
    for (int j = 0; j + 1 < rows(); ++j)
      for (int i = 0; i + 1 < length(j); ++i) {
        all.insert(all.end(), {at(i, j), at(i + 1, j), at(i, j + 1)});
        if (i + 1 < length(j + 1)) all.insert(all.end(), {at(i + 1, j), at(i + 1, j + 1), at(i, j + 1)});
      }
    return all;
  }

  [[nodiscard]] std::vector<int> outline() const {
    const Lattice& at = *this;
    std::vector<int> all;
    for (int k = 0; k < n; ++k) {
      all.insert(all.end(), {at(k, 0), at(k + 1, 0)});
      if (shape == Cell::interval) continue;
      all.insert(all.end(), {at(0, k), at(0, k + 1), at(length(k) - 1, k), at(length(k + 1) - 1, k + 1)});
      if (shape == Cell::quadrilateral) all.insert(all.end(), {at(k, n), at(k + 1, n)});
    }
    return all;
  }

  void place(const Vec3& origin, const Vec3& along_i, const Vec3& along_j,
             std::vector<ReferencePoint>& points) const {
    for (int j = 0; j < rows(); ++j)
      for (int i = 0; i < length(j); ++i)
        points.push_back(origin + (1.0 * i / n) * along_i + (1.0 * j / n) * along_j);
  }
};

}  // namespace

Tessellation::Tessellation(const Mesh& mesh, Detail detail, std::span<const std::uint8_t> hidden,
                           bool everyone)
    : mesh_(mesh), everyone_(everyone) {
  choose_faces(hidden);
  num_faces_ = static_cast<Offset>(mesh.ranks().sum(static_cast<double>(faces_.size())));
  divisions_ = divisions_for(num_faces_, mesh.tdim() == 1, detail);
  lay_out_lattices();
}

void Tessellation::choose_faces(std::span<const std::uint8_t> hidden) {
  const Connectivity cells = connectivity_of(mesh_);
  const auto kept = [&](Index cell) {
    return cell >= 0 &&
           (hidden.empty() || !std::ranges::all_of(cells[cell], [&](Index node) { return hidden[node]; }));
  };
  if (mesh_.tdim() < 3) {
    for (Index cell = 0; cell < mesh_.layers().owned; ++cell)
      if (kept(cell)) faces_.push_back({cell, 0});
    return;
  }
  const ReferencePoint inside{0.25, 0.25, 0.25};
  const CellMap map(mesh_.geometry(), {&inside, 1});
  const CellNodes nodes(mesh_);
  const auto& corners = reference_cell(mesh_.cell()).facets();
  const auto nodes_of = [&](const CellFacet& side) {
    std::array<Index, 4> found{};
    std::ranges::transform(corners[side.local], found.begin(), [&](int k) { return cells[side.cell][k]; });
    return ascending(found);
  };
  for (const auto& [first, second] : mesh_.facets()) {
    // The two sides of a periodic seam lie apart, and neither hides the other.
    if (kept(first.cell) && kept(second.cell) &&
        (!mesh_.is_periodic() || nodes_of(first) == nodes_of(second)))
      continue;
    for (const auto& [cell, facet] : {first, second}) {
      if (!kept(cell) || cell >= mesh_.layers().owned) continue;
      const bool mirrored = oriented_volume(map.jacobian(nodes, cell, 0), 3)[2] < 0;
      faces_.push_back({cell, 2 * facet + mirrored});
    }
  }
}

void Tessellation::lay_out_lattices() {
  const Cell facet_shape = is_simplex(mesh_.cell()) ? Cell::triangle : Cell::quadrilateral;
  const Lattice lattice{mesh_.tdim() < 3 ? mesh_.cell() : facet_shape, divisions_};
  triangles_ = lattice.triangles();
  outline_ = lattice.outline();
  points_per_face_ = num_lagrange_nodes(lattice.shape, divisions_);
  if (mesh_.tdim() < 3) return lattice.place({}, {{1, 0, 0}}, {{0, 1, 0}}, reference_points_);

  const ReferenceCell& cell = reference_cell(mesh_.cell());
  for (std::size_t facet = 0; facet < cell.facets().size(); ++facet) {
    const auto vertex = [&](int k) { return Vec3{cell.vertices[cell.facets()[facet][k]]}; };
    Vec3 a = vertex(1) - vertex(0), b = vertex(2) - vertex(0);
    if (dot(cross(a, b), Vec3{cell.facet_normals[facet]}) < 0) std::swap(a, b);
    lattice.place(vertex(0), a, b, reference_points_);
    lattice.place(vertex(0), b, a, reference_points_);
  }
}

std::vector<double> Tessellation::points() const {
  const CellMap map(mesh_.geometry(), reference_points_);
  const CellNodes nodes(mesh_);
  std::vector<double> coordinates;
  for (const auto& [cell, lattice] : faces_)
    for (int k = 0; k < points_per_face_; ++k) {
      const Vec3 x = map.position(nodes, cell, lattice * points_per_face_ + k);
      coordinates.insert(coordinates.end(), x.begin(), x.begin() + mesh_.gdim());
    }
  return collect(std::move(coordinates));
}

std::vector<double> Tessellation::values(const Function& function) const {
  if (function.space().mesh() != mesh_) throw MeshError("all that one panel shows must be on one mesh.");
  std::vector<Location> locations;
  for (const auto& [cell, lattice] : faces_)
    for (int k = 0; k < points_per_face_; ++k)
      locations.push_back({cell, reference_points_[lattice * points_per_face_ + k]});
  update_ghosts(function);
  return collect(evaluate(function, locations));
}

std::vector<double> Tessellation::last_tags(std::span<const Tag> tags) const {
  std::vector<int> of_cell(connectivity_of(mesh_).size(), -1);
  for (int place = 0; place < std::ssize(tags); ++place)
    for (const Index cell : mesh_.tagged_cells(tags.subspan(place, 1))) of_cell[cell] = place;
  std::vector<double> places;
  for (const Face& face : faces_) places.push_back(of_cell[face.cell]);
  return collect(std::move(places));
}

std::vector<double> Tessellation::collect(std::vector<double> ours) const {
  const Ranks& ranks = mesh_.ranks();
  if (!ranks.distributed()) return ours;
  std::vector<std::vector<double>> parcels(ranks.size());
  parcels[0] = std::move(ours);
  std::vector<double> all;
  for (const std::vector<double>& parcel : ranks.deliver(std::move(parcels)))
    all.insert(all.end(), parcel.begin(), parcel.end());
  return everyone_ ? ranks.broadcast(std::move(all)) : all;
}

std::vector<std::uint8_t> corner_nodes(const Mesh& mesh, const std::array<double, 3>& direction) {
  const CellNodes nodes(mesh);
  const auto x = mesh.points().read();
  const int gdim = mesh.gdim(), vertices = num_vertices(mesh.cell());
  const auto mean = [&](auto of_vertex) {
    double sum = 0;
    for (Index cell = 0; cell < mesh.layers().owned; ++cell)
      for (int k = 0; k < vertices; ++k) sum += of_vertex(nodes(cell, k));
    return mesh.ranks().sum(sum) / mesh.ranks().sum(1.0 * mesh.layers().owned * vertices);
  };
  std::vector<std::uint8_t> inside(x.size() / gdim, 1);
  for (int axis = 0; axis < gdim; ++axis) {
    const double middle = mean([&](const Vec3& p) { return p[axis]; });
    const double variance = mean([&](const Vec3& p) { return std::pow(p[axis] - middle, 2); });
    // A third of the way along, if the nodes are spread evenly.
    const double depth = std::sqrt(variance / 3), sign = direction[axis] < 0 ? -1 : 1;
    for (std::size_t node = 0; node < inside.size(); ++node)
      if (sign * (x[node * gdim + axis] - middle) < -depth) inside[node] = 0;
  }
  return inside;
}

}  // namespace weakform
