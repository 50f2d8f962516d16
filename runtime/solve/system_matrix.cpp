#include <weakform/runtime/solve/system_matrix.hpp>

#include <utility>

#include <weakform/core/error.hpp>

namespace weakform::solver {
namespace {

std::string describe(const FunctionSpace& space) {
  return concat(space.element().name(), " (", space.dim(), " unknowns)");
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

SystemMatrix::SystemMatrix(BilinearForm a, Conditions bcs, const Positions& fixed,
                           const AssemblyOptions& assembly, NullSpace null_space)
    : form_(std::move(a.compiled)),
      derived_(std::move(a.derived)),
      bcs_(std::move(bcs)),
      fixed_(fixed),
      assembly_(assembly),
      null_space_(std::move(null_space)),
      row_sizes_(space().dofmap().owned_size(), place()) {}

SystemMatrix::Inputs SystemMatrix::present_inputs() const {
  Inputs inputs{form_.mesh.tags_version(), {form_.mesh.points().version()}, {}};
  for (const CompiledIntegral& integral : form_.integrals) {
    for (const Function& coefficient : integral.kernel.coefficients)
      inputs.arrays.push_back(coefficient.values().version());
    for (const Constant& constant : integral.kernel.constants)
      inputs.constants.insert(inputs.constants.end(), constant.values().begin(), constant.values().end());
  }
  return inputs;
}

void SystemMatrix::follow_tags() {
  const std::uint64_t version = form_.mesh.tags_version();
  if (std::exchange(fixed_at_, version) != version && has_conditions())
    fixed_ = Positions(fixed_dofs(space(), bcs_));
}

void SystemMatrix::update() {
  follow_tags();
  Inputs inputs = present_inputs();
  if (!place().ranks.any(assembled_from_ != inputs)) return;
  // Forgotten first, so that a matrix that turns out to be bad is not taken for current.
  const std::optional<Inputs> before = std::exchange(assembled_from_, std::nullopt);
  ++assemblies_;
  const bool new_pattern = !before || before->tags != inputs.tags;
  allocations_ += new_pattern ? 1 : 0;
  assemble(new_pattern, row_sizes_);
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
  const auto basis = null_space_.basis();
  for (std::size_t k = 0; k < basis.size(); ++k)
    if (!annihilates(basis[k], Side::right))
      throw FormError("the matrix does not map function ", k,
                      " of `nullspace` to zero. Leave it out if a Dirichlet condition or a term of the form "
                      "already fixes the solution in that direction.");
  null_space_.set_two_sided(symmetric() ||
                            std::ranges::all_of(basis, [&](In n) { return annihilates(n, Side::left); }));
}

In SystemMatrix::fixed_values() {
  follow_tags();
  const std::vector<double> values = weakform::fixed_values(fixed_.read(), bcs_);
  if (!fixed_values_ || !std::ranges::equal(fixed_values_->array().read(), values))
    fixed_values_.emplace(Array<double>(values), place());
  return *fixed_values_;
}

void SystemMatrix::residual(In b, In x, Out r) const {
  multiply(x, r);
  set(r, b, {-1, r});
  null_space_.pull(x, r);
}

}  // namespace weakform::solver
