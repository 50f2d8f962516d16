#include <weakform/runtime/mesh/locate.hpp>

#include <numbers>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/box_tree.hpp>
#include <weakform/runtime/mesh/cell_inverse.hpp>

namespace weakform {
namespace {

/// Shares of a cell's size; see Reach.
constexpr double boundary_tolerance = 1e-9;
constexpr double extension = 0.25;
/// A quarter of a thin cell's diameter is many times its thickness, over which a polynomial means nothing.
constexpr double most_extended_widths = 10;
/// Relative differences below this are ties. It lets the facets of two meshes count as one, even where a file
/// has rounded their coordinates.
constexpr double tie = 1e-6;

std::shared_ptr<const BoxTree> box_tree(const Mesh& mesh, Reach reach) {
  const double margin = reach == Reach::extended ? extension * std::numbers::sqrt3 : 2 * tie;
  return mesh.source().derived<BoxTree>(margin, [&] { return BoxTree(mesh, margin); },
                                        {{}, mesh.points().version()});
}

/// Each thread needs its own copy.
class Locator {
 public:
  Locator(const Mesh& mesh, const BoxTree& tree, Reach reach)
      : inverse_(mesh),
        tree_(tree),
        reach_(reach),
        input_cells_(mesh.input_cell_index()),
        centre_(centre_of(mesh.cell())) {
    if (mesh.degree() == 1 && is_simplex(mesh.cell())) return;
    const std::vector<ReferencePoint>& nodes = mesh.geometry().fields()[0].basis->points;
    for (const ReferencePoint& node : nodes) other_starts_.push_back(0.5 * (centre_ + Vec3{node}));
    for (const ReferencePoint& node : nodes) other_starts_.push_back({node});
  }

  Location operator()(const Probe& probe) {
    best_ = {};
    if (reach_ == Reach::nearest) {
      tree_.approach(probe.x, [&](Index cell) {
        consider(probe, cell, centre_);
        return (1 + tie) * best_.claim.distance;
      });
      return best_;
    }
    candidates_.clear();
    tree_.find(probe.x, candidates_);
    std::ranges::sort(candidates_, {}, [&](Index cell) { return input_cells_[cell]; });
    consider_all(probe, centre_);
    // In a strongly curved cell, the way from the centre can end on the boundary.
    for (const Vec3& start : other_starts_)
      if (reach_ == Reach::inside && best_.cell < 0) consider_all(probe, start);
    return best_;
  }

 private:
  void consider_all(const Probe& probe, const Vec3& start) {
    for (const Index cell : candidates_) {
      consider(probe, cell, start);
      if (best_.claim.distance == 0 && best_.claim.exit_slope <= tie) return;
    }
  }

  void consider(const Probe& probe, Index cell, const Vec3& start) {
    inverse_.load(cell, probe.x);
    const double rounding = 64 * inverse_.shape().rounding(), size = inverse_.shape().size();
    const double within = reach_ == Reach::inside     ? boundary_tolerance + rounding
                          : reach_ == Reach::extended ? extension * inverse_.diameter()
                                                      : Box::far;
    const CellInverse::Foot foot =
        inverse_.nearest(start, std::max(tie, std::min(within, best_.claim.distance / size)));
    if (foot.distance > std::max(within, tie)) return;

    const bool directed = largest_entry(probe.towards) > 0;
    const double touching = rounding + (directed ? tie * inverse_.thickness(foot) : 0);
    if (const bool reached = foot.distance <= std::max(within, touching); !reached) return;
    const Claim claim{foot.distance <= touching ? 0 : foot.distance * size,
                      directed ? inverse_.exit_slope(foot, probe.towards, touching) : 0, input_cells_[cell]};
    if (!claim.beats(best_.claim)) return;
    const bool continues = reach_ == Reach::extended || (directed && foot.distance > rounding);
    best_ = {cell, continues ? inverse_.continued(foot, most_extended_widths) : foot.xi, claim};
  }

  CellInverse inverse_;
  const BoxTree& tree_;
  Reach reach_;
  std::span<const std::int64_t> input_cells_;
  Vec3 centre_;
  std::vector<Vec3> other_starts_;

  std::vector<Index> candidates_;
  Location best_;
};

}  // namespace

bool Claim::beats(const Claim& other) const {
  if (std::abs(distance - other.distance) > tie * std::min(distance, other.distance))
    return distance < other.distance;
  if (std::abs(exit_slope - other.exit_slope) > tie) return exit_slope < other.exit_slope;
  return input_cell < other.input_cell;
}

std::vector<Location> locate(const Mesh& mesh, std::span<const Probe> probes, Reach reach) {
  std::vector<Location> found(probes.size());
  if (probes.empty()) return found;
  const auto tree = box_tree(mesh, reach);
  Locator locator(mesh, *tree, reach);
#pragma omp parallel for schedule(dynamic, 128) firstprivate(locator) if (probes.size() > 1024)
  for (std::size_t i = 0; i < probes.size(); ++i)
    if (std::isfinite(length(probes[i].x))) found[i] = locator(probes[i]);
  return found;
}

std::vector<Probe> probes_at(const Mesh& mesh, std::span<const double> points) {
  if (points.size() % mesh.gdim() != 0)
    throw MeshError("points of this mesh have ", mesh.gdim(), " coordinates each, but ", points.size(),
                    " were given");
  std::vector<Probe> probes(points.size() / mesh.gdim());
  for (std::size_t i = 0; i < probes.size(); ++i) probes[i].x = point_at(points, mesh.gdim(), i);
  return probes;
}

std::vector<Box> bounds_of_ranks(const Mesh& mesh, Reach reach) {
  const Box all_of_space{Box().upper, Box().lower};
  return mesh.ranks().gather(reach == Reach::nearest ? all_of_space : box_tree(mesh, reach)->bounds());
}

}  // namespace weakform
