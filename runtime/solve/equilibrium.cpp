#include <weakform/runtime/solve/equilibrium.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/solve/mass.hpp>

namespace weakform::solver {
namespace {

/// The relative error of a smooth function's interpolant of degree 1, on a mesh of this many cells.
double interpolation_error(const Mesh& mesh) {
  return std::clamp(2 * std::pow(static_cast<double>(mesh.num_input_cells()), -2.0 / mesh.tdim()), 1e-4,
                    0.05);
}

}  // namespace

void Equilibrium::require(const SystemMatrix& system, In load, bool interpolated,
                          const std::function<Values()>& quadrature_error) const {
  if (forced_ || !system.null_space().two_sided()) return;
  const double fraction = interpolated || system.null_space().approximate()
                              ? interpolation_error(system.space().mesh())
                              : cancellation;
  std::optional<Values> missed;
  for (int k = 0; In direction : system.null_space().basis()) {
    const double net = std::abs(dot(direction, load)), gross = gross_dot(direction, load);
    double allowed = std::max(fraction * gross, cancellation * norm(load));
    if (net > allowed && quadrature_error) {
      if (!missed) missed = quadrature_error();
      allowed += 2 * gross_dot(direction, *missed);
    }
    if (net > allowed) {
      const double percent = 100 * net / gross, unit = std::pow(10, std::floor(std::log10(percent)) - 1);
      throw ConvergenceError("the problem has no solution: its load is out of balance by ",
                             unit * std::round(percent / unit), "% along function ",
                             system.null_space().function_of(k),
                             " of `nullspace`. Sources and boundary fluxes must sum to zero. With "
                             "`balance=True`, the excess is removed.");
    }
    ++k;
  }
}

void Equilibrium::balance(const SystemMatrix& system, Out load) {
  if (!system.null_space().two_sided()) {
    if (!forced_ || system.null_space().empty() || system.assemblies() == 0) return;
    throw FormError(
        "`balance` needs a form whose transpose has the same null space, as a symmetric one does. Leave it "
        "out, and give a load that has a solution.");
  }
  remove_imbalance(system, load);
}

void Equilibrium::remove_imbalance(const SystemMatrix& system, Out load) {
  follow_mesh(system);
  for (std::size_t k = 0; k < directions_.size(); ++k) add(-dot(directions_[k], load), weights_[k], load);
  system.clear_fixed(load);
}

void Equilibrium::normalise(const SystemMatrix& system, Out solution) {
  if (system.null_space().empty()) return;
  follow_mesh(system);
  for (std::size_t k = 0; k < directions_.size(); ++k)
    add(-dot(weights_[k], solution), directions_[k], solution);
}

void Equilibrium::follow_mesh(const SystemMatrix& system) {
  const std::uint64_t version = system.space().mesh().points().version();
  if (!system.place().ranks.any(points_version_ != version)) return;
  weights_ = mass_times(system.space(), system.null_space().basis());
  directions_.clear();
  for (In vector : system.null_space().basis()) {
    Out weight = weights_[directions_.size()];
    Values direction = copy_of(vector);
    for (std::size_t k = 0; k < directions_.size(); ++k) {
      const double overlap = dot(weights_[k], direction);
      add(-overlap, directions_[k], direction);
      add(-overlap, weights_[k], weight);
    }
    const double length = std::sqrt(dot(weight, direction));
    set(direction, {1 / length, direction});
    set(weight, {1 / length, weight});
    directions_.push_back(std::move(direction));
  }
  points_version_ = version;
}

}  // namespace weakform::solver
