#include <weakform/runtime/mesh/box_tree.hpp>

#include <queue>

#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// An upper estimate of the largest sum of the basis functions' magnitudes.
double lebesgue_constant(const Basis& basis) {
  constexpr double between_samples = 1.5;
  const std::vector<ReferencePoint> samples = cell_quadrature(basis.cell, 2 * basis.degree + 4).points;
  const Tabulation values = basis.tabulate(samples);
  double largest = 0;
  for (std::size_t p = 0; p < samples.size(); ++p) {
    double sum = 0;
    for (int k = 0; k < basis.size; ++k) sum += std::abs(values(p, k));
    largest = std::max(largest, sum);
  }
  return between_samples * largest;
}

template <class BoxOf>
std::vector<Box> boxes_of_runs(std::size_t count, std::size_t run, BoxOf box_of) {
  std::vector<Box> boxes((count + run - 1) / run);
#pragma omp parallel for if (count > worth_threads)
  for (std::size_t b = 0; b < boxes.size(); ++b)
    for (std::size_t i = b * run; i < std::min(count, (b + 1) * run); ++i) boxes[b].include(box_of(i));
  return boxes;
}

}  // namespace

BoxTree::BoxTree(const Mesh& mesh, double margin)
    : cells_(connectivity_of(mesh)), points_(mesh.points().read()), gdim_(mesh.gdim()), margin_(margin) {
  if (mesh.degree() > 1) {
    const Basis& curved = *mesh.geometry().fields()[0].basis;
    straight_ = Element::geometry(mesh.cell(), 1, gdim_).fields()[0].basis->tabulate(curved.points);
    lebesgue_constant_ = lebesgue_constant(curved);
  }
  levels_.push_back(
      boxes_of_runs(cells_.size(), run, [&](std::size_t c) { return box_of(static_cast<Index>(c)); }));
  while (levels_.back().size() > 1)
    levels_.push_back(
        boxes_of_runs(levels_.back().size(), run, [&](std::size_t b) { return levels_.back()[b]; }));
}

Box BoxTree::box_of(Index cell) const {
  const auto node = [&](int k) { return point_at(points_, gdim_, cells_[cell][k]); };
  const int vertices = num_vertices(cells_.cell);
  Box box;
  for (int k = 0; k < vertices; ++k) box.include(node(k));

  double bulge = 0;
  for (int k = vertices; k < cells_.width; ++k) {
    Vec3 offset = node(k);
    for (int vertex = 0; vertex < vertices; ++vertex) offset = offset - straight_(k, vertex) * node(vertex);
    bulge = std::max(bulge, largest_entry(offset));
  }
  const double rounding = 64 * std::numeric_limits<double>::epsilon() * largest_entry(box.upper);
  const double width = lebesgue_constant_ * bulge + margin_ * box.extent() + rounding;
  const Vec3 widening{{width, width, width}};
  return {box.lower - widening, box.upper + widening};
}

void BoxTree::descend(const Vec3& x, std::size_t level, std::size_t box, std::vector<Index>& cells) const {
  const std::size_t below = level == 0 ? cells_.size() : levels_[level - 1].size();
  for (std::size_t child = box * run; child < std::min(below, (box + 1) * run); ++child) {
    if (level > 0) {
      if (levels_[level - 1][child].contains(x)) descend(x, level - 1, child, cells);
    } else if (box_of(static_cast<Index>(child)).contains(x)) {
      cells.push_back(static_cast<Index>(child));
    }
  }
}

void BoxTree::approach(const Vec3& x, const std::function<double(Index)>& visit) const {
  // A distance, a level and a box there. Level -1 has the cells.
  using Entry = std::tuple<double, int, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> nearest;
  nearest.emplace(0, levels_.size() - 1, 0);
  for (double wanted = Box::far; !nearest.empty() && std::get<0>(nearest.top()) <= wanted;) {
    const auto [distance, level, box] = nearest.top();
    nearest.pop();
    if (level < 0) {
      wanted = visit(static_cast<Index>(box));
      continue;
    }
    const std::size_t below = level == 0 ? cells_.size() : levels_[level - 1].size();
    for (std::size_t child = box * run; child < std::min(below, (box + 1) * run); ++child) {
      const Box around = level == 0 ? box_of(static_cast<Index>(child)) : levels_[level - 1][child];
      nearest.emplace(around.distance_to(x), level - 1, child);
    }
  }
}

}  // namespace weakform
