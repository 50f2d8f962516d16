#include <weakform/runtime/mesh/ancestry.hpp>

#include <mutex>

#include <weakform/runtime/comm/routes.hpp>

namespace weakform {

struct Generation {
  ParentMap map;
  /// For each finer cell, where the mesh put each vertex that the input listed, in two bits. Empty
  /// where that changes nothing.
  Unset<std::uint8_t> vertex_places;
  int tdim;
  /// The versions of both meshes' coordinates when the finer was made.
  std::uint64_t fine_points, coarse_points;
  /// Whether it stands for several steps, and a mesh between them was moved.
  bool moved = false;

  /// A point of a finer cell, in the reference cell that has the vertices as the input listed them.
  [[nodiscard]] Vec3 as_listed(const CellPoint& at) const {
    if (vertex_places.empty()) return at.point;
    const auto& [x, y, z] = static_cast<const std::array<double, 3>&>(at.point);
    const std::array weights{1 - x - y - z, x, y, z};
    Vec3 listed{};
    for (int k = 1; k <= tdim; ++k) listed[k - 1] = weights[vertex_places[at.cell] >> 2 * k & 3];
    return listed;
  }
};

namespace {

using Generations = std::vector<std::shared_ptr<const Generation>>;

/// A mesh's place in its family, which its descendants keep after it has died.
struct Kin {
  std::weak_ptr<const void> life = {};
  std::shared_ptr<Kin> parent = {};
  /// From this mesh to the parent.
  std::shared_ptr<const Generation> step = {};
};

/// Guards the links of all of them, since relatives share those.
std::mutex kinship;

std::shared_ptr<Kin> kin_of(const Mesh& mesh) {
  const auto held = mesh.source().derived<std::shared_ptr<Kin>>([] { return std::make_shared<Kin>(); });
  (*held)->life = held;
  return *held;
}

Unset<std::uint8_t> places_of_vertices(const Mesh& mesh) {
  Unset<std::uint8_t> codes(is_simplex(mesh.cell()) ? mesh.num_cells() : 0);
  for_each_index(std::ssize(codes), [&, tdim = mesh.tdim()](Index cell) {
    const auto places = mesh.input_node_order(cell);
    int code = 0;
    for (int k = 0; k <= tdim; ++k) code |= places[k] << 2 * k;
    codes[cell] = static_cast<std::uint8_t>(code);
  });
  return codes;
}

Unset<double> ask_back(const Ranks& ranks, std::span<const Generations::value_type> steps,
                       Unset<CellPoint> points, int width, const Descent::Answer& answer) {
  if (steps.empty()) return answer(points);
  const Generation& step = *steps.front();
  std::optional<Routes> routes;
  if (ranks.distributed())
    routes.emplace(ranks, std::ssize(points), [&](Offset i) { return step.map.births[points[i].cell].rank; });
  for_each_index(std::ssize(points), [&](Offset i) {
    points[i] = {step.map.births[points[i].cell].child, step.as_listed(points[i])};
  });
  if (routes) points = routes->send([&](Offset i) { return points[i]; });
  for_each_index(std::ssize(points), [&](Offset i) {
    const auto [parent, placement] = step.map.children[points[i].cell];
    points[i] = {parent, step.map.placements[placement](points[i].point)};
  });
  Unset<double> values = ask_back(ranks, steps.subspan(1), std::move(points), width, answer);
  if (routes) values = routes->answer(std::move(values), width);
  return values;
}

/// Whether a mesh was moved between being made by one of these steps and being refined by the next.
bool moved_between(const Generations& steps) {
  for (std::size_t i = 0; i < steps.size(); ++i)
    if (steps[i]->moved || (i > 0 && steps[i]->fine_points != steps[i - 1]->coarse_points)) return true;
  return false;
}

/// Collective. One step that does the work of these, with a placement of its own for each cell.
Generation merged(const Ranks& ranks, const Generations& steps) {
  const Generation& latest = *steps.front();
  const int tdim = latest.tdim, corners = tdim + 1;
  Generation all{{}, {}, tdim, latest.fine_points, steps.back()->coarse_points, moved_between(steps)};
  Unset<CellPoint> points(latest.map.births.size() * corners);
  for_each_index(std::ssize(points), [&](Offset i) {
    const Offset k = i % corners;
    points[i] = {static_cast<Index>(i / corners), {{k == 1 ? 1.0 : 0, k == 2 ? 1.0 : 0, k == 3 ? 1.0 : 0}}};
  });

  // A cell's corners travel together, and each is told the rank and the number of the child that they make.
  const auto add_children = [&](std::span<const CellPoint> arrived) {
    Unset<double> replies;
    all.map.placements.reserve(arrived.size() / corners);
    for (Index child = 0; !arrived.empty(); arrived = arrived.subspan(corners), ++child) {
      ChildPlacement& placement = all.map.placements.emplace_back(ChildPlacement{arrived[0].point, {}});
      for (int axis = 0; axis < tdim; ++axis)
        placement.axes[axis] = arrived[axis + 1].point - placement.origin;
      all.map.children.push_back({arrived[0].cell, child});
      replies.push_back(ranks.rank());
      replies.insert(replies.end(), tdim, child);
    }
    return replies;
  };
  const Unset<double> replies = ask_back(ranks, steps, std::move(points), 1, add_children);
  for (std::size_t i = 0; i < replies.size(); i += corners)
    all.map.births.push_back({static_cast<int>(replies[i]), static_cast<Index>(replies[i + 1])});
  return all;
}

/// Collective. A cell costs a merged step about as much memory as it costs six plain ones.
bool merging_pays(const Ranks& ranks, const Generations& steps) {
  constexpr double worth_the_work = 8;
  double cells = 0;
  for (const auto& step : steps) cells += static_cast<double>(step->map.births.size());
  return ranks.sum(cells - worth_the_work * static_cast<double>(steps.front()->map.births.size())) > 0;
}

/// Collective, since Python frees a mesh at a different time on each rank.
void forget_the_dead(const Ranks& ranks, std::shared_ptr<Kin> kin) {
  while (kin->parent) {
    Generations steps{kin->step};
    std::shared_ptr<Kin> living = kin->parent;
    for (; living && !ranks.any(!living->life.expired()); living = living->parent)
      steps.push_back(living->step);
    if (!living) {
      *kin = {kin->life};
      return;
    }
    if (steps.size() > 1 && merging_pays(ranks, steps))
      *kin = {kin->life, living, std::make_shared<const Generation>(merged(ranks, steps))};
    kin = living;
  }
}

}  // namespace

void record_parent(const Mesh& fine, const Mesh& coarse, ParentMap map) {
  auto step =
      std::make_shared<const Generation>(Generation{std::move(map), places_of_vertices(fine), fine.tdim(),
                                                    fine.points().version(), coarse.points().version()});
  const std::scoped_lock lock(kinship);
  const std::shared_ptr<Kin> kin = kin_of(fine);
  *kin = {kin->life, kin_of(coarse), std::move(step)};
  forget_the_dead(coarse.ranks(), kin->parent);
}

Descent::Descent(const Mesh& descendant, const Mesh& ancestor)
    : descendant_(descendant), ancestor_(ancestor) {
  const std::scoped_lock lock(kinship);
  const std::shared_ptr<Kin> wanted = kin_of(ancestor);
  std::shared_ptr<Kin> kin = kin_of(descendant);
  for (; kin && kin != wanted; kin = kin->parent) steps_.push_back(kin->step);
  if (!kin) steps_.clear();
}

bool Descent::is_nested() const {
  return exists() && !descendant_.ranks().any(moved_between(steps_) ||
                                              steps_.front()->fine_points != descendant_.points().version() ||
                                              steps_.back()->coarse_points != ancestor_.points().version());
}

Unset<double> Descent::ask(Unset<CellPoint> points, int width, const Answer& answer) const {
  return ask_back(descendant_.ranks(), steps_, std::move(points), width, answer);
}

}  // namespace weakform
