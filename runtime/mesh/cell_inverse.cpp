#include <weakform/runtime/mesh/cell_inverse.hpp>

#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

constexpr int most_newton_steps = 50;
constexpr int most_halvings = 8;
constexpr double reference_rounding = 1e-14;

/// The step that the first columns of J map closest to `residual`.
Vec3 least_squares(const Jacobian& J, int columns, const Vec3& residual) {
  if (columns == 0) return {};
  if (columns == 1) return {{dot(J[0], residual) / dot(J[0], J[0]), 0, 0}};
  const Vec3 normal = cross(J[0], J[1]);
  const Vec3& third = columns == 2 ? normal : J[2];
  const Vec3 numerators{{dot(cross(J[1], third), residual), dot(cross(third, J[0]), residual),
                         columns == 2 ? 0 : dot(normal, residual)}};
  return (1 / dot(normal, third)) * numerators;
}

}  // namespace

CellInverse::CellInverse(const Mesh& mesh)
    : cells_(connectivity_of(mesh)),
      points_(mesh.points().read()),
      gdim_(mesh.gdim()),
      tdim_(mesh.tdim()),
      degree_(mesh.degree()) {
  const ReferenceCell& reference = reference_cell(mesh.cell());
  const auto vertex = [&](int k) { return Vec3{reference.vertices[k]}; };
  for (std::size_t f = 0; f < reference.facets().size(); ++f) {
    const Vec3 outward{reference.facet_normals[f]};
    const Vec3 slope = (-1 / largest_entry(outward)) * outward;
    walls_.push_back({-dot(slope, vertex(reference.facets()[f][0])), slope});
  }
  for (int d = tdim_ - 1; d >= 0; --d)
    for (const std::vector<int>& vertices : reference.entities[d]) {
      Rim& rim = rims_.emplace_back(Rim{d, vertex(vertices[0]), {}, 0});
      for (int a = 0; a < d; ++a) rim.axes.at(a) = vertex(vertices[a + 1]) - rim.origin;
      for (std::size_t f = 0; f < walls_.size(); ++f)
        if (std::ranges::all_of(vertices, [&](int k) { return walls_[f](vertex(k)) < 0.5; }))
          rim.walls |= 1U << f;
    }
  for (const ReferencePoint& node : mesh.geometry().fields()[0].basis->points)
    for (const Wall& wall : walls_) layers_.push_back(static_cast<int>(std::lround(degree_ * wall({node}))));
}

void CellInverse::load(Index cell, const Vec3& target) {
  shape_.load(points_, gdim_, cells_[cell]);
  target_ = shape_.to_local(target);
}

// On any cell, the basis function of an equispaced node is the product of one linear factor for each layer of
// nodes between it and a wall. That needs no tables, so points can go their own ways.
CellInverse::Foot CellInverse::foot_at(const Vec3& xi) const {
  Foot foot{xi, {}, target_, 0};
  for (int k = 1; k < cells_.width; ++k) {
    double value = 1;
    Vec3 gradient{};
    for (std::size_t f = 0; f < walls_.size(); ++f)
      for (int layer = 0; layer < layers_[k * walls_.size() + f]; ++layer) {
        const double scale = 1.0 / (layer + 1), factor = scale * (degree_ * walls_[f](xi) - layer);
        gradient = factor * gradient + (value * scale * degree_) * walls_[f].slope;
        value *= factor;
      }
    const Vec3& node = shape_.nodes()[k];
    foot.to_target = foot.to_target - value * node;
    for (int axis = 0; axis < tdim_; ++axis) foot.J[axis] = foot.J[axis] + gradient[axis] * node;
  }
  foot.distance = length(foot.to_target);
  return foot;
}

unsigned CellInverse::crossed(const Vec3& xi) const {
  unsigned walls = 0;
  for (std::size_t f = 0; f < walls_.size(); ++f)
    if (const bool within = walls_[f](xi) >= -reference_rounding; !within) walls |= 1U << f;
  return walls;
}

// Clamping the coordinates would be simpler, but in a thin cell that moves a point far along the wall.
Vec3 CellInverse::next_inside(const Foot& from) const {
  const Vec3 free = from.xi + least_squares(from.J, tdim_, from.to_target);
  const unsigned walls = crossed(free);
  if (walls == 0) return free;

  Vec3 best = from.xi;
  double least = from.distance;
  for (const Rim& rim : rims_) {
    if ((rim.walls & walls) == 0) continue;
    const Jacobian along{from.J * rim.axes[0], from.J * rim.axes[1]};
    const Vec3 to_target = from.to_target - from.J * (rim.origin - from.xi);
    const Vec3 step = least_squares(along, rim.dimension, to_target);
    const Vec3 xi = rim.origin + rim.axes * step;
    if (crossed(xi) != 0) continue;
    if (rim.dimension == tdim_ - 1) return xi;
    if (const double distance = length(to_target - along * step); distance < least) {
      least = distance;
      best = xi;
    }
  }
  return best;
}

CellInverse::Foot CellInverse::nearest(const Vec3& start, double wanted) const {
  Foot foot = foot_at(start);
  for (int iteration = 0; iteration < most_newton_steps; ++iteration) {
    Vec3 step = next_inside(foot) - foot.xi;
    const double share = foot.distance > 2 * wanted ? 1e-2 : 1e-8;
    if (length(foot.J * step) <= share * foot.distance || largest_entry(step) < reference_rounding / 16)
      break;
    Foot next = foot_at(foot.xi + step);
    for (int halving = 0; halving < most_halvings && next.distance >= foot.distance; ++halving) {
      step = 0.5 * step;
      next = foot_at(foot.xi + step);
    }
    if (next.distance >= foot.distance) break;
    foot = next;
  }
  return foot;
}

Vec3 CellInverse::continued(const Foot& nearest, double widths) const {
  Foot foot = nearest;
  for (int iteration = 0; iteration < most_newton_steps; ++iteration) {
    Vec3 offset = foot.xi - nearest.xi + least_squares(foot.J, tdim_, foot.to_target);
    offset = (1 / std::max(1.0, largest_entry(offset) / widths)) * offset;
    const Foot next = foot_at(nearest.xi + offset);
    if (const bool nearer = next.distance < foot.distance; !nearer) break;
    foot = next;
  }
  return foot.xi;
}

double CellInverse::steepness(const Wall& wall, const Jacobian& J) const {
  Vec3 gradient{};
  for (int axis = 0; axis < gdim_; ++axis) {
    Vec3 unit{};
    unit[axis] = 1;
    gradient[axis] = dot(wall.slope, least_squares(J, tdim_, unit));
  }
  return length(gradient);
}

double CellInverse::thickness(const Foot& at) const {
  double steepest = 0;
  for (const Wall& wall : walls_) steepest = std::max(steepest, steepness(wall, at.J));
  return 1 / steepest;
}

double CellInverse::diameter() const {
  const auto nodes = shape_.nodes();
  double longest = 0;
  for (int a = 1; a < num_vertices(cells_.cell); ++a)
    for (int b = 0; b < a; ++b) longest = std::max(longest, length(nodes[a] - nodes[b]));
  return longest;
}

double CellInverse::exit_slope(const Foot& from, const Vec3& direction, double near) const {
  const Vec3 step = least_squares(from.J, tdim_, direction);
  double slope = 0;
  for (const Wall& wall : walls_)
    if (const double rise = dot(wall.slope, step);
        rise < 0 && wall(from.xi) <= near * steepness(wall, from.J))
      slope = std::max(slope, -rise / largest_entry(step));
  return slope;
}

}  // namespace weakform
