#include <weakform/runtime/linalg/smoothed_level.hpp>

#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {
namespace {

LevelSpace level_space_of(const FunctionSpace& space, const Place& place) {
  return {space.dofmap().halo, space.dofmap().block_size, place.executor};
}

}  // namespace

/// SlipProjection::project, in single precision.
class FloatProjection {
 public:
  FloatProjection(const SlipNodes& nodes, const LevelSpace& space)
      : executor_(space.executor), list_(nodes.dofs.size()) {
    if (list_.empty()) return;
    normal_ = {std::vector<Index>(list_.size(), nodes.width), 1, 1, [&](Index k, auto rows) {
                 for (const auto& row : rows) {
                   for (int c = 0; c < nodes.width; ++c) {
                     row.column(c) = nodes.siblings(k)[c];
                     row.value(c, 0) = static_cast<float>(nodes.row(k)[c]);
                   }
                   ++k;
                 }
               }};
    std::vector<Index> lengths(space.owned_size()), number_of(lengths.size());
    for (Index k = 0; const Index dof : nodes.dofs)
      std::tie(lengths[dof], number_of[dof]) = std::pair(1, k++);
    removal_ = {lengths, 1, 1, [&](Index dof, auto rows) {
                  for (const auto& row : rows) {
                    if (lengths[dof] > 0)
                      std::tie(row.column(0), row.value(0, 0)) = std::pair(number_of[dof], -1.0F);
                    ++dof;
                  }
                }};
  }

  void operator()(Floats& x) {
    if (list_.empty()) return;
    normal_.multiply(x, {}, list_, executor_);
    removal_.multiply(list_, Blend::added(), x, executor_);
  }

 private:
  Executor executor_;
  Floats list_;
  Sliced<float> normal_, removal_;
};

struct SmoothedLevel::State {
  Product product;
  SpaceTransfer transfer;
  std::shared_ptr<Preconditioner> below;
  Smoothing smoothing;
  LevelSpace fine, coarse;
  SlipProjection slip;
  FloatProjection project = FloatProjection(slip.nodes(), fine);
  /// The diagonal at the dofs of `slip`, and room for as many values.
  Values slip_diagonal = Values(slip.dofs().size(), fine.place()), along_normals = unset_like(slip_diagonal);
  Floats b = fine.zeros(), x = fine.zeros(), spare = fine.zeros(), ax = fine.zeros();
  Floats coarse_floats = coarse.zeros();
  Values coarse_b = Values(coarse.owned_size(), coarse.place()), coarse_x = unset_like(coarse_b);
  Chebyshev smoother = {};
  double scale = 1;
  /// The diagonal's roots, which are infinite where it is fixed or zero.
  Values roots = Values();

  /// Fixed dofs have no weight and no coarse function, so x stays zero there, and their rows are never read.
  void step(Floats& from, const Blend& how, Floats& out) {
    fine.update_ghosts(from);
    product(from, ax);
    project(ax);
    blend(fine, how, &from, &ax, out);
  }
};

SmoothedLevel::SmoothedLevel(Product product, SpaceTransfer transfer, std::shared_ptr<Preconditioner> below,
                             const Place& place, Smoothing smoothing, const SlipNodes& slip) {
  const LevelSpace fine = level_space_of(transfer.fine, place),
                   coarse = level_space_of(transfer.coarse, place);
  state_ = std::make_unique<State>(State{std::move(product), std::move(transfer), std::move(below), smoothing,
                                         fine, coarse, SlipProjection(slip, place)});
}

SmoothedLevel::~SmoothedLevel() = default;

std::string SmoothedLevel::name() const {
  const std::string below = state_->below->name();
  return below.starts_with("mg over ") ? below : "mg over " + below;
}

double SmoothedLevel::scale_for(In diagonal) const {
  Values free = copy_of(diagonal);
  scatter(0.0, state_->transfer.fixed_fine, free);
  const double most = largest(free);
  // The largest goes to a million, which leaves the most room for the far smaller ones of a soft material.
  return most > 0 && most < infinity ? std::ldexp(1.0, 20 - std::ilogb(most)) : 1;
}

void SmoothedLevel::update(In diagonal, double scale) {
  constexpr int lanczos_steps = 10;
  constexpr double margin = 1.05;
  State& s = *state_;
  s.scale = scale;
  gather(diagonal, s.slip.dofs(), s.slip_diagonal);
  s.roots = unset_like(diagonal);
  Values signed_roots = unset_like(diagonal);
  Floats weights(diagonal.size());
  {
    const auto entries = diagonal.read();
    const auto roots = s.roots.array().overwrite(), with_signs = signed_roots.array().overwrite();
    const auto inverses = weights.overwrite();
    const auto take = [&](Offset i, double entry) {
      roots[i] = entry != 0 ? std::sqrt(std::abs(entry)) : infinity;
      with_signs[i] = std::copysign(roots[i], entry);
      inverses[i] = entry != 0 ? static_cast<float>(1 / entry) : 0;
    };
    for_each_index(std::ssize(entries), [&](Offset i) { take(i, scale * entries[i]); });
    for (const Index i : s.transfer.fixed_fine.read()) take(i, 0);
  }
  const auto multiply_scaled = [&](In x, Out y) {
    set_quotient(y, x, 0.0, s.roots);
    narrow(1, y, s.x);
    s.project(s.x);
    s.fine.update_ghosts(s.x);
    s.product(s.x, s.ax);
    s.project(s.ax);
    widen(1, s.ax, y);
    set_quotient(y, y, 0.0, signed_roots);
  };
  const double largest = estimate_spectrum(multiply_scaled, diagonal, lanczos_steps).largest;
  s.smoother = Chebyshev(s.smoothing, margin * largest, std::move(weights));
}

void SmoothedLevel::apply(In b, Out x) {
  State& s = *state_;
  const Executor& executor = s.fine.executor;
  const Chebyshev::Step step = std::bind_front(&State::step, &s);
  // Over this, b is at most the diagonal's root and x about its inverse, both far within a float's range.
  const Number size = largest_soon(b, s.roots);
  set(x, b);
  scatter(0.0, s.transfer.fixed_fine, x);
  s.slip.project(x);
  narrow(1 / size, x, s.b);
  s.smoother.smooth_from_zero(step, s.fine, s.b, s.x, s.spare);
  step(s.x, Blend::residual(s.b), s.spare);

  s.fine.update_ghosts(s.spare);
  s.transfer.restriction.multiply(s.spare, {}, s.coarse_floats, executor);
  widen(1, s.coarse_floats, s.coarse_b);
  s.below->apply(s.coarse_b, s.coarse_x);
  narrow(1 / s.scale, s.coarse_x, s.coarse_floats);
  s.coarse.update_ghosts(s.coarse_floats);
  s.transfer.prolongation.multiply(s.coarse_floats, Blend::added(), s.x, executor);
  s.project(s.x);

  s.smoother.smooth(step, s.b, s.x, s.spare);
  widen(s.scale * size, s.x, x);
  if (!s.slip.dofs().empty()) {
    s.slip.project(x);
    set_quotient(s.along_normals, s.slip.normal_part(b), 0.0, s.slip_diagonal);
    s.slip.add_list(s.along_normals, x);
  }
  copy_at(s.transfer.fixed_fine, b, x);
}

}  // namespace weakform::solver
