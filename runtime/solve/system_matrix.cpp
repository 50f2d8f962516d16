#include <weakform/runtime/solve/system_matrix.hpp>

#include <numeric>
#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/runtime/solve/assembled_matrix.hpp>

namespace weakform::solver {
namespace {

std::string describe(const FunctionSpace& space) {
  return concat(space.element().name(), " (", space.dim(), " unknowns)");
}

std::array<std::uint64_t, 2> versions_for(const Mesh& mesh, const SlipNodes& slip) {
  return {mesh.tags_version(), slip.any() ? mesh.points().version() : 0};
}

}  // namespace

void require_matching(const CompiledForm& a, const CompiledForm& load, const Function& u) {
  if (a.rank() != 2 || load.rank() != 1)
    throw FormError(
        "a solve takes a bilinear and a linear form, as in a == L, or a residual and its Jacobian. "
        "These forms have ",
        a.rank(), " and ", load.rank(), " arguments, not 2 and 1.");
  const FunctionSpace &test = a.spaces[0], &trial = a.spaces[1];
  if (load.spaces[0] != test)
    throw FormError("the two forms have different test functions, in ", describe(test), " and in ",
                    describe(load.spaces[0]), ". Use the same in both.");
  if (u.space() != trial)
    throw FormError("the function to solve for is in ", describe(u.space()),
                    ", which is not the trial space, ", describe(trial),
                    ". Pass a whole function of that space.");
  if (test.dim() != trial.dim())
    throw FormError("the system has ", test.dim(), " equations for ", trial.dim(),
                    " unknowns. Use test and trial spaces of the same dimension.");
  if (a.mesh.ranks().any(test.dofmap().owned_size() != trial.dofmap().owned_size()))
    throw FormError(
        "the test and trial spaces, ", describe(test), " and ", describe(trial),
        ", are not spread over the ranks alike. Under MPI, use spaces with their dofs on the same entities.");
}

SystemMatrix::SystemMatrix(BilinearForm a, Conditions bcs, Supports supports, const AssemblyOptions& assembly,
                           NullSpace null_space)
    : form_(std::move(a.compiled)),
      derived_(std::move(a.derived)),
      bcs_(std::move(bcs)),
      assembly_(assembly),
      null_space_(std::move(null_space)),
      supported_at_(versions_for(form_.mesh, supports.slip)),
      row_sizes_(space().dofmap().owned_size(), place()) {
  set_supports(std::move(supports));
}

const SystemMatrix& SystemMatrix::preconditioned() const { return stand_in_ ? *stand_in_ : *this; }

void SystemMatrix::set_supports(Supports supports) {
  if (pins_) supports.springs = supports_.springs;
  supports_ = std::move(supports);
  conditioned_ = supports_.fixed;
  slip_ = SlipProjection(supports_.slip, place());
  slip_values_at_ = Positions(slip_.dofs().size());
  const auto at = slip_values_at_.overwrite();
  std::iota(at.begin(), at.end(), static_cast<Index>(conditioned_.size()));
  if (pins_) merge_pins();
}

void SystemMatrix::merge_pins() {
  std::vector<Index> dofs;
  std::ranges::set_union(conditioned_.read(), *pins_, std::back_inserter(dofs));
  supports_.fixed = Positions(dofs);
}

void SystemMatrix::pin(std::vector<Index> dofs, std::shared_ptr<const Values> springs) {
  if (stand_in_) stand_in_->pin(dofs, springs);
  if (!place().ranks.any(pins_ != dofs || springs != supports_.springs)) return;
  // From now on there are two matrices.
  if (!pins_) assembled_from_.reset();
  pins_ = std::move(dofs);
  supports_.springs = std::move(springs);
  merge_pins();
  pins_changed_ = true;
}

void SystemMatrix::follow_conditions() {
  const auto versions = versions_for(form_.mesh, supports_.slip);
  if (std::exchange(supported_at_, versions) != versions && has_conditions()) set_supports({space(), bcs_});
}

void SystemMatrix::update() {
  if (stand_in_) stand_in_->update();
  follow_conditions();
  FormInputs inputs = present_inputs();
  const bool stale = place().ranks.any(assembled_from_ != inputs);
  if (!std::exchange(pins_changed_, false) && !stale) return;
  // Forgotten first, so that a matrix that turns out to be bad is not taken for current.
  const std::optional<FormInputs> before = std::exchange(assembled_from_, std::nullopt);
  const bool new_pattern = !before || before->tags != inputs.tags;
  ++assemblies_;
  times_assembled_ += stale ? 1 : 0;
  allocations_ += new_pattern ? 1 : 0;
  assemble(new_pattern ? Change::pattern : stale ? Change::values : Change::pins, row_sizes_);
  check_row_sizes();
  if (!null_space_.empty()) {
    if (null_space_.exact()) check_null_space();
    hold(null_space_);
  }
  // A view's version follows all its bytes, and assembly has just brought its ghosts up to date.
  assembled_from_ = place().ranks.distributed() ? present_inputs() : std::move(inputs);
}

void SystemMatrix::check_row_sizes() {
  const double most = largest(row_sizes_);
  if (most == infinity)
    throw ConvergenceError(
        "the matrix holds NaN or infinity in ",
        std::llround(place().ranks.sum(static_cast<double>(std::ranges::count(row_sizes_.read(), infinity)))),
        " of its ", space().dim(),
        " rows. Check the coefficients, and that the form neither "
        "divides by zero nor takes the root or logarithm of a negative number.");
  // An empty row has no scale of its own.
  replace_zeros(row_sizes_, most > 0 ? most : 1.0);
}

void SystemMatrix::check_null_space() {
  null_space_.restore();
  const auto basis = null_space_.basis();
  bool approximate = false;
  for (std::size_t k = 0; k < basis.size(); ++k) {
    if (annihilates(basis[k], Side::right)) continue;
    approximate = true;
    if (!slip_.nodes().any() || !annihilates_between_walls(basis[k]))
      throw FormError("the matrix does not map function ", null_space_.function_of(k),
                      " of `nullspace` to zero. Leave it out if a Dirichlet condition or a term of the form "
                      "already fixes the solution in that direction.");
  }
  if (approximate) return null_space_.approximate_by([this](Out n) { clear_fixed(n); });
  null_space_.set_two_sided(symmetric() ||
                            std::ranges::all_of(basis, [&](In n) { return annihilates(n, Side::left); }));
}

bool SystemMatrix::annihilates_between_walls(In n) const {
  // Facets that stand for a curved wall leave a rotation, or a constant pressure, a small part across it.
  constexpr double most_across = 0.1;
  Values free = scratch_.of(n), across(conditioned_.size() + slip_.dofs().size(), place());
  clear_fixed(free);
  read_imposed(n, across);
  const double size = largest(n);
  if (largest_at(conditioned_, n) > cancellation * size || largest(across) > most_across * size) return false;
  Vector product(space());
  Values negated(space(), product.values(), place());
  multiply(free, negated);
  set(negated, {-1, negated});
  lift(across, product);
  clear_fixed(negated);
  if (scaled_norm(negated) > most_across * size) return false;
  scatter(0.0, slip_.dofs(), negated);
  return scaled_norm(negated) <= cancellation * size;
}

std::vector<double> SystemMatrix::present_fixed_values() const {
  return weakform::fixed_values(conditioned_.read(), bcs_);
}

In SystemMatrix::fixed_values() {
  follow_conditions();
  const std::vector<double> values = present_fixed_values();
  if (!fixed_values_ || !std::ranges::equal(fixed_values_->array().read(), values))
    fixed_values_.emplace(Array<double>(values), place());
  return *fixed_values_;
}

void SystemMatrix::impose(In values, Out x) const {
  scatter(values, conditioned_, x);
  if (slip_.dofs().empty()) return;
  // A vector that has these values but for rounding stays as it is, so that nothing is assembled again.
  Values change = gather(values, slip_values_at_);
  add(-1, slip_.normal_part(x), change);
  const Values alone(change.array(), Place{place().executor}), whole(x.array(), x.size(), alone.place());
  if (largest(alone) > 1e-15 * largest_at(slip_.dofs(), whole)) slip_.add_list(change, x);
}

void SystemMatrix::read_imposed(In x, Out values) const {
  gather(x, conditioned_, values);
  scatter(slip_.normal_part(x), slip_values_at_, values);
}

void SystemMatrix::clear_fixed(Out x) const {
  slip_.project(x);
  scatter(0.0, supports_.fixed, x);
}

void SystemMatrix::clear_conditioned(Out x) const {
  slip_.project(x);
  scatter(0.0, conditioned_, x);
}

void SystemMatrix::residual(In b, In x, Out r) const {
  multiply(x, r);
  set(r, b, {-1, r});
  null_space_.pull(x, r);
  null_space_.drop_leak(r);
  slip_.project(r);
}

}  // namespace weakform::solver
