#include <weakform/runtime/mesh/bisection.hpp>

#include <algorithm>
#include <tuple>

#include <weakform/runtime/mesh/geometry.hpp>

namespace weakform {
namespace {

/// Single precision is enough to choose sides, and the fourth number lets one instruction handle a point.
using RoughPoint [[gnu::vector_size(16)]] = float;

/// The middle of a cell's bounding box. The simplices of a box in a grid share it, so a cut leaves them
/// whole.
struct CellMiddle {
  std::array<float, 3> x;
  Index cell;
};

/// Puts first the cells that `belong` there, with no branch to mispredict, and gives the rest.
template <class Predicate>
std::span<CellMiddle> move_to_front(std::span<CellMiddle> cells, Predicate belong) {
  std::size_t count = 0;
  for (CellMiddle& cell : cells) {
    const bool belongs = belong(cell);
    std::swap(cell, cells[count]);
    count += belongs ? 1 : 0;
  }
  return cells.subspan(count);
}

class Bisection {
 public:
  Bisection(const MeshArrays& mesh, std::span<const int> node_of_rank)
      : mesh_(mesh),
        node_of_rank_(node_of_rank),
        ranks_(node_of_rank.size()),
        points_(rough_points(mesh)),
        cells_(mesh.num_cells()) {
    std::iota(ranks_.begin(), ranks_.end(), 0);
    std::ranges::stable_sort(ranks_, {}, [&](int rank) { return node_of_rank[rank]; });
    for_each_index(mesh.num_cells(), [&](Index cell) {
      const auto [lower, upper] = bounds_of(cell);
      const RoughPoint middle = (lower + upper) / 2;
      cells_[cell] = {{middle[0], middle[1], middle[2]}, cell};
    });
  }

  std::vector<int> rank_of_cell() && {
    split(0, std::ssize(ranks_));
    std::vector<int> result(cells_.size());
    for (Offset part = 0; part < std::ssize(ranks_); ++part)
      for (const CellMiddle& middle : cells_of(part, part + 1)) result[middle.cell] = ranks_[part];
    return result;
  }

 private:
  /// Across an axis, and somewhere between two positions unless a sample has misled.
  struct Cut {
    int axis = 0;
    float from = 0, to = 0;
  };

  /// Measured from the first cell and in its size, so that neither units nor an offset cost precision.
  static Unset<RoughPoint> rough_points(const MeshArrays& mesh) {
    constexpr double farthest = 1e30;
    const Box first = bounding_box(num_vertices(mesh.cell),
                                   [&](Offset k) { return point_at(mesh.points, mesh.gdim, mesh.cells[k]); });
    const double scale = 1 / std::max(first.extent(), std::numeric_limits<double>::min());
    Unset<RoughPoint> points(mesh.num_points());
    for_each_index(mesh.num_points(), [&](Offset node) {
      const Vec3 x = scale * (point_at(mesh.points, mesh.gdim, node) - first.lower);
      points[node] = RoughPoint{};
      for (int axis = 0; axis < 3; ++axis)
        points[node][axis] = static_cast<float>(std::clamp(x[axis], -farthest, farthest));
    });
    return points;
  }

  [[nodiscard]] std::pair<RoughPoint, RoughPoint> bounds_of(Offset cell) const {
    const auto vertices = mesh_.cells.subspan(cell * mesh_.nodes_per_cell, num_vertices(mesh_.cell));
    RoughPoint lower = points_[vertices[0]], upper = lower;
    for (const std::int64_t vertex : vertices.subspan(1)) {
      const RoughPoint x = points_[vertex];
      lower = x < lower ? x : lower;
      upper = x > upper ? x : upper;
    }
    return {lower, upper};
  }

  /// Those of the parts from `first` up to `end`.
  std::span<CellMiddle> cells_of(Offset first, Offset end) {
    const auto start = [&](Offset part) {
      return cells_.begin() + std::ssize(cells_) * part / std::ssize(ranks_);
    };
    return {start(first), start(end)};
  }

  /// The boundary between nodes that is nearest to the middle of these parts, or else the middle.
  [[nodiscard]] Offset middle_of(Offset first, Offset end) const {
    const Offset middle = (first + end) / 2;
    for (Offset step = 0; middle + step < end; ++step)
      for (const Offset part : {middle - step, middle + step})
        if (part > first && node_of_rank_[ranks_[part]] != node_of_rank_[ranks_[part - 1]]) return part;
    return middle;
  }

  /// The cut after this `share` of the cells that passes through the fewest, as judged from a sample. That is
  /// not always across the longest side, since cells may be stretched or graded.
  [[nodiscard]] Cut choose_cut(std::span<const CellMiddle> cells, double share) const {
    constexpr std::size_t most_sampled = 2048;
    // A fixed stride could keep in step with the rows of a grid.
    constexpr double golden = 0.6180339887498949;
    std::vector<CellMiddle> sample(std::min(cells.size(), most_sampled));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const double place = std::fmod(golden * static_cast<double>(i), 1) * static_cast<double>(cells.size());
      sample[i] = cells[sample.size() == cells.size() ? i : static_cast<std::size_t>(place)];
    }
    const auto near_cut = [&](double reach) {
      const auto at = [&](double quantile) {
        return sample.begin() +
               std::lround(std::clamp(quantile, 0.0, 1.0) * static_cast<double>(sample.size() - 1));
      };
      return std::span(at(share - reach), at(share + reach) + 1);
    };

    Cut best;
    double fewest = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < mesh_.gdim; ++axis) {
      std::ranges::sort(sample, {}, [&](const CellMiddle& m) { return std::pair(m.x[axis], m.cell); });
      const auto slab = near_cut(1.0 / 6), slice = near_cut(1.0 / 25);
      const double extent = sample.back().x[axis] - sample.front().x[axis];
      if (extent == 0) continue;
      double widths = 0;
      for (const CellMiddle& middle : slab) {
        const auto [lower, upper] = bounds_of(middle.cell);
        widths += upper[axis] - lower[axis];
      }
      // A plane through the slab meets a cell as often as the cell's width goes into the slab's.
      const double met = widths / (slab.back().x[axis] - slab.front().x[axis] + 1e-9 * extent);
      if (met < fewest) {
        fewest = met;
        best = {axis, slice.front().x[axis], slice.back().x[axis]};
      }
    }
    return best;
  }

  /// Puts first the `count` cells that come first along the cut's axis.
  static void select(std::span<CellMiddle> cells, Offset count, const Cut& cut) {
    const auto rest = move_to_front(cells, [cut](const CellMiddle& m) { return m.x[cut.axis] < cut.from; });
    const auto beyond = move_to_front(rest, [cut](const CellMiddle& m) { return m.x[cut.axis] <= cut.to; });
    const auto place = cells.begin() + count;
    const std::span undecided = place < rest.begin()     ? std::span(cells.begin(), rest.begin())
                                : place < beyond.begin() ? std::span(rest.begin(), beyond.begin())
                                                         : beyond;
    // Where a layer of a grid must be divided, the other axes keep its two shares in one piece each.
    std::ranges::nth_element(undecided, place, {}, [&](const CellMiddle& m) {
      return std::tuple(m.x[cut.axis], m.x[(cut.axis + 1) % 3], m.x[(cut.axis + 2) % 3], m.cell);
    });
  }

  void split(Offset first, Offset end) {
    const std::span<CellMiddle> cells = cells_of(first, end);
    if (end - first < 2 || cells.size() < 2) return;
    const Offset middle = middle_of(first, end), count = std::ssize(cells_of(first, middle));
    select(cells, count, choose_cut(cells, static_cast<double>(count) / static_cast<double>(cells.size())));
    split(first, middle);
    split(middle, end);
  }

  MeshArrays mesh_;
  std::span<const int> node_of_rank_;
  /// The rank of each part: node by node.
  std::vector<int> ranks_;
  Unset<RoughPoint> points_;
  /// In the end, part by part.
  Unset<CellMiddle> cells_;
};

}  // namespace

std::vector<int> bisect_cells(const MeshArrays& mesh, std::span<const int> node_of_rank) {
  return Bisection(mesh, node_of_rank).rank_of_cell();
}

}  // namespace weakform
