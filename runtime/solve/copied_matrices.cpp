#include <weakform/runtime/solve/copied_matrices.hpp>

#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>

namespace weakform::solver {
namespace {

/// Whether these dofs still have the rows and columns of the identity. Collective.
bool are_eliminated(const Matrix& A, const Positions& dofs, const Place& place) {
  Values x(A.owned_shape()[1], place), on_dofs = zeros_like(x), product = unset_like(x);
  const Rows rows = SquareMatrix(A).rows;
  set(x, 2.0);
  perturb(x, 1);
  copy_at(dofs, x, on_dofs);
  multiply(rows, with_ghosts(A.trial_space(), on_dofs), product);
  if (!equal(product, on_dofs)) return false;
  multiply(rows, with_ghosts(A.trial_space(), x), product);
  add(-1, x, product);
  return largest_at(dofs, product) == 0;
}

}  // namespace

GivenMatrix::GivenMatrix(const BilinearForm& a, std::optional<Vector> load, const Conditions& bcs,
                         const AssemblyOptions& assembly, NullSpace null_space)
    : AssembledMatrix(a, bcs, Supports(a.compiled.spaces[1], bcs), assembly, std::move(null_space)),
      given_(a.matrix.value()),
      load_(std::move(load)) {}

FormInputs GivenMatrix::present_inputs() const {
  FormInputs inputs{.arrays = {given_.values().version()}};
  if (has_conditions()) inputs.arrays.push_back(form().mesh.tags_version());
  if (slip().nodes().any()) inputs.arrays.push_back(form().mesh.points().version());
  return inputs;
}

void GivenMatrix::follow_conditions() {
  if (has_conditions()) return AssembledMatrix::follow_conditions();
  const std::uint64_t version = given_.values().version();
  if (!place().ranks.any(std::exchange(followed_version_, version) != version)) return;
  const Positions dofs(eliminated_rows(given_));
  const bool hold = given_.test_space() == given_.trial_space() && are_eliminated(given_, dofs, place());
  set_supports(hold ? dofs : Positions());
}

std::vector<double> GivenMatrix::present_fixed_values() const {
  if (has_conditions()) return AssembledMatrix::present_fixed_values();
  if (!load_) return std::vector<double>(conditioned().size());
  const Values values = gather(Values(load_->space(), load_->values(), place()), conditioned());
  if (largest(values) == infinity)
    throw ConvergenceError("the right-hand side holds NaN or infinity at a dof that the matrix fixes.");
  return {values.read().begin(), values.read().end()};
}

void GivenMatrix::fill(std::optional<Matrix>& matrix, bool new_pattern) {
  if (new_pattern) matrix = with_pattern_of(given_);
  matrix->values().copy(given_.values());
  if (has_conditions())
    eliminate(*matrix, FixedDofs(given_.test_space(), space(), conditions()), place().executor);
}

TransposedMatrix::TransposedMatrix(BilinearForm adjoint, const AssembledMatrix& original)
    : AssembledMatrix(std::move(adjoint), {}, {}, original.assembly(), original.null_space().transposed()),
      original_(original) {}

FormInputs TransposedMatrix::present_inputs() const {
  return {static_cast<std::uint64_t>(original_.allocations()),
          {static_cast<std::uint64_t>(original_.assemblies())}};
}

void TransposedMatrix::follow_conditions() {
  if (std::exchange(followed_, original_.assemblies()) == original_.assemblies()) return;
  set_supports(original_.supports());
  set_null_space(original_.null_space().transposed());
}

void TransposedMatrix::fill(std::optional<Matrix>& matrix, bool new_pattern) {
  if (new_pattern) matrix = transpose_.emplace(original_.matrix()).matrix();
  transpose_->update();
  if (null_space().empty()) return;
  Values entries(matrix->values(), place());
  original_.null_space().remove_springs(entries,
                                        diagonal_positions(*matrix, original_.null_space().anchors().read()));
}

}  // namespace weakform::solver
