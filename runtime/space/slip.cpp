#include <weakform/runtime/space/slip.hpp>

#include <numbers>
#include <unordered_map>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/wall_normals.hpp>

namespace weakform {
namespace {

/// One facet at one owned node.
struct WallTouch {
  std::array<Index, 3> dofs;
  /// The input number of the cell, and the facet's in it. Sums go in this order, whatever the partition.
  std::pair<std::int64_t, int> facet;
  WallNormal normal;
  /// In radians.
  double angle;
  double value = 0;
};

/// Adds those of one condition. Its value is read on each facet apart, since it may differ across an edge.
void add_touches(const FunctionSpace& space, const Wall& wall, bool with_values,
                 std::vector<WallTouch>& touches) {
  const Mesh& mesh = space.mesh();
  const FunctionSpace scalars = space.sub(0);
  const Field& field = scalars.element().fields().front();
  std::vector<CellDofs> components;
  for (int axis = 0; axis < mesh.gdim(); ++axis) components.emplace_back(space.sub(axis));
  std::vector<CellFacet> sides;
  for (const auto all = mesh.facets(); const Index facet : wall.facets)
    if (all[facet].exterior()) sides.push_back(all[facet].first);
  std::ranges::sort(sides, {}, [](const CellFacet& side) { return std::pair(side.local, side.cell); });

  const WallNormals normals(mesh, *field.basis);
  const std::size_t first = touches.size(), per_cell = components[0].size();
  std::vector<Index> cells, targets;
  std::vector<kernel::Sides> seen_from;
  for (const CellFacet& side : sides) {
    const std::size_t before = touches.size();
    targets.resize((cells.size() + 1) * per_cell, -1);
    for (const WallNormal& normal : normals.on(side))
      for (int k = normal.function * field.copies; k < (normal.function + 1) * field.copies; ++k) {
        WallTouch touch{{},
                        {mesh.input_cell_index()[side.cell], side.local},
                        normal,
                        wall.angle * std::numbers::pi / 180};
        for (int axis = 0; axis < mesh.gdim(); ++axis) touch.dofs[axis] = components[axis].dof(side.cell, k);
        if (touch.dofs[0] >= space.dofmap().owned_size()) continue;
        targets[cells.size() * per_cell + k] = static_cast<Index>(touches.size() - first);
        touches.push_back(touch);
      }
    if (touches.size() == before) continue;
    cells.push_back(side.cell);
    seen_from.push_back({{static_cast<unsigned char>(side.local), 0}, 0});
  }
  if (!with_values) return;

  targets.resize(cells.size() * per_cell);
  const InterpolationPlan plan{.cells = Array<Index>(cells),
                               .targets = Array<Index>(targets),
                               .signs = Array<signed char>(),
                               .sides = Array<kernel::Sides>(seen_from)};
  Array<double> values(touches.size() - first);
  values.zero();
  wall.value(scalars, plan, values);
  if (mesh.ranks().any(!std::ranges::all_of(values.read(), [](double v) { return std::isfinite(v); })))
    throw FormError("the value of a slip condition on ", space.element().name(), " is NaN or infinite.");
  for (std::size_t k = first; const double value : values.read()) touches[k++].value = value;
}

/// The equation `normal . u = value`.
struct WallPlane {
  Vec3 normal{};
  double value = 0;
};

/// One for each group of a node's facets that meet smoothly, with a unit normal.
std::vector<WallPlane> planes_at(std::span<const WallTouch> touches) {
  // The sides of a regular polygon meet at the very angle that one would give for it.
  constexpr double rounding = 1e-6;
  std::vector<std::size_t> group(touches.size());
  for (std::size_t i = 0; i < touches.size(); ++i) {
    group[i] = i;
    for (std::size_t j = 0; j < i; ++j) {
      const Vec3 &a = touches[i].normal.direction, &b = touches[j].normal.direction;
      const double bend = std::atan2(length(cross(a, b)), dot(a, b));
      if (bend > std::min(touches[i].angle, touches[j].angle) + rounding) continue;
      const std::size_t joined = group[i];
      std::replace(group.begin(), group.begin() + static_cast<Offset>(i) + 1, joined, std::size_t{group[j]});
    }
  }
  std::vector<WallPlane> planes(touches.size());
  for (std::size_t i = 0; const WallTouch& touch : touches) {
    WallPlane& plane = planes[group[i++]];
    plane = {plane.normal + touch.normal.flux, plane.value + touch.normal.area * touch.value};
  }
  std::erase_if(planes, [](const WallPlane& plane) { return length(plane.normal) == 0; });
  for (WallPlane& plane : planes) {
    const double size = length(plane.normal);
    plane = {(1 / size) * plane.normal, plane.value / size};
    // A wall along the axes then leaves the components apart.
    for (double& component : plane.normal)
      if (std::abs(component) < 1e-13) component = 0;
  }
  return planes;
}

/// The same equations with orthonormal normals, less any that the others imply.
std::vector<WallPlane> orthonormal_planes(std::span<const WallPlane> planes) {
  std::vector<WallPlane> result;
  for (WallPlane plane : planes) {
    for (int pass = 0; pass < 2; ++pass)
      for (const WallPlane& earlier : result) {
        const double overlap = dot(earlier.normal, plane.normal);
        plane = {plane.normal - overlap * earlier.normal, plane.value - overlap * earlier.value};
      }
    if (const double size = length(plane.normal); size > 1e-6)
      result.push_back({(1 / size) * plane.normal, plane.value / size});
  }
  return result;
}

/// Takes the components that are fixed to the other side of each equation. A wall whose normal is among
/// those components, give or take its angle, has no more to say.
void leave_out_fixed(std::vector<WallPlane>& planes, const WallTouch& node, int width,
                     std::span<const Index> fixed, std::span<const double> values) {
  for (int axis = 0; axis < width; ++axis) {
    const auto found = std::ranges::lower_bound(fixed, node.dofs[axis]);
    if (found == fixed.end() || *found != node.dofs[axis]) continue;
    for (WallPlane& plane : planes) {
      if (!values.empty()) plane.value -= plane.normal[axis] * values[found - fixed.begin()];
      plane.normal[axis] = 0;
    }
  }
  const double least = std::sin(std::min(node.angle, std::numbers::pi / 4));
  std::erase_if(planes, [&](const WallPlane& plane) { return length(plane.normal) <= least; });
}

/// Calls `use(dofs, planes)` for each node, in the order of their dofs. Gives the number of components.
template <class Use>
int for_each_slip_node(std::span<const DirichletBC> bcs, std::span<const Index> fixed,
                       std::optional<std::span<const double>> values, Use use) {
  int width = 0;
  std::vector<WallTouch> touches;
  for (const DirichletBC& bc : bcs)
    if (const Wall* const wall = bc.wall()) {
      width = bc.space().mesh().gdim();
      add_touches(bc.space(), *wall, values.has_value(), touches);
    }
  // Where conditions share a facet, the later holds.
  const auto key = [](const WallTouch& touch) { return std::pair(touch.dofs[0], touch.facet); };
  std::ranges::reverse(touches);
  std::ranges::stable_sort(touches, {}, key);
  touches.erase(std::ranges::unique(touches, {}, key).begin(), touches.end());

  for (auto first = touches.begin(); first != touches.end();) {
    const auto last =
        std::find_if(first, touches.end(), [&](const WallTouch& t) { return t.dofs[0] != first->dofs[0]; });
    std::vector<WallPlane> planes = planes_at({first, last});
    leave_out_fixed(planes, *first, width, fixed, values.value_or(std::span<const double>()));
    if (!planes.empty()) use(std::span(first->dofs).first(width), orthonormal_planes(planes));
    first = last;
  }
  return width;
}

}  // namespace

SlipNodes SlipNodes::restricted(std::span<const Index> origins) const {
  if (!any()) return {};
  std::unordered_map<Index, Index> numbers;
  for (const Index dof : dofs) numbers[dof] = -1;
  for (Index i = 0; i < std::ssize(origins); ++i)
    if (const auto found = numbers.find(origins[i]); found != numbers.end()) found->second = i;
  SlipNodes result{width};
  for (std::size_t k = 0; k < dofs.size(); ++k)
    if (const Index number = numbers.at(dofs[k]); number >= 0) {
      result.dofs.push_back(number);
      std::ranges::copy(row(k), std::back_inserter(result.normal_parts));
    }
  return result;
}

SlipNodes slip_nodes(std::span<const DirichletBC> bcs) {
  if (std::ranges::none_of(bcs, &DirichletBC::wall)) return {};
  SlipNodes nodes;
  const auto add_node = [&](std::span<const Index> dofs, const std::vector<WallPlane>& planes) {
    for (std::size_t r = 0; r < dofs.size(); ++r) {
      nodes.dofs.push_back(dofs[r]);
      for (std::size_t c = 0; c < dofs.size(); ++c) {
        double entry = 0;
        for (const WallPlane& plane : planes) entry += plane.normal[r] * plane.normal[c];
        const double whole = std::round(entry);
        nodes.normal_parts.push_back(std::abs(entry - whole) < 1e-15 ? whole : entry);
      }
    }
  };
  nodes.width = for_each_slip_node(bcs, fixed_dofs(bcs[0].space().whole(), bcs), std::nullopt, add_node);
  return nodes;
}

std::vector<double> slip_values(std::span<const DirichletBC> bcs, std::span<const Index> fixed,
                                std::span<const double> values) {
  std::vector<double> shares;
  for_each_slip_node(bcs, fixed, values,
                     [&](std::span<const Index> dofs, const std::vector<WallPlane>& planes) {
                       Vec3 sum{};
                       for (const WallPlane& plane : planes) sum = sum + plane.value * plane.normal;
                       std::copy_n(sum.begin(), dofs.size(), std::back_inserter(shares));
                     });
  return shares;
}

}  // namespace weakform
