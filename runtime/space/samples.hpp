// Interpolation on the host: the points at which a plan reads a function, and the dofs that its values give.
#pragma once

#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/space/cell_map.hpp>
#include <weakform/runtime/space/interpolation_plan.hpp>

namespace weakform {

/// The dofs of an element, as weighted sums of values at points of the reference cell.
struct Functionals {
  struct Term {
    int point;
    /// Of the element's value, once each field's share has been pulled back where it stands.
    int component;
    double weight;
  };
  /// Fields that have a point in common share it.
  std::vector<ReferencePoint> points;
  /// For each dof.
  std::vector<std::vector<Term>> terms;
  CellMap map;
};

/// The points that a plan's targets depend on, cell by cell. For use at once.
class Samples {
 public:
  Samples(const FunctionSpace& space, const InterpolationPlan& plan);

  [[nodiscard]] std::size_t size() const { return points_.size(); }
  [[nodiscard]] const FunctionSpace& space() const { return space_; }
  [[nodiscard]] const Functionals& functionals() const { return *functionals_; }
  /// Laid out as in `Points`.
  [[nodiscard]] std::vector<double> coordinates() const;
  /// The same, to be found in another mesh. `from_inside` has each look into its own cell.
  [[nodiscard]] std::vector<Probe> probes(bool from_inside) const;

  /// Calls `visit(cell, point, sample)` for each, from several threads. Each has its own copy of `visit`.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma omp parallel for schedule(static) firstprivate(visit) if (size() > worth_threads)
    for (std::size_t i = 0; i < cells_.size(); ++i)
      for (std::size_t sample = starts_[i]; sample < starts_[i + 1]; ++sample)
        visit(cells_[i], points_[sample], sample);
  }

  /// Sets the plan's targets from values that are laid out as for a PointFunction. If one of them would not
  /// be finite, that is a FormError, and none is set.
  void interpolate(std::vector<double> values, Array<double>& out) const;

 private:
  void pull_back(std::span<double> values) const;
  /// Laid out like the plan's targets, and zero where there is none.
  [[nodiscard]] std::vector<double> dofs_from(std::span<const double> values) const;
  [[noreturn]] void refuse(std::size_t entry, double value) const;

  const FunctionSpace& space_;
  const InterpolationPlan& plan_;
  std::shared_ptr<const Functionals> functionals_;
  std::span<const Index> cells_;
  /// The samples of cell i of the plan are those from starts_[i] to starts_[i + 1].
  std::vector<std::size_t> starts_;
  /// Which of the functionals' points each sample is. Within a cell they ascend.
  std::vector<int> points_;
};

/// Sets each of the plan's targets to its entry of `dofs`, which are the cells' own and laid out like them.
void set_targets(const InterpolationPlan& plan, std::span<const double> dofs, Array<double>& out);

}  // namespace weakform
