#include <weakform/runtime/modes/pencil.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::modes {
namespace {

using solver::Values;

const EigenProblem& checked_problem(const EigenProblem& problem) {
  for (const auto& [name, form] : {std::pair("a", &problem.a), std::pair("m", &problem.m)}) {
    if (form->rank() != 2)
      throw FormError("eigensolve takes two bilinear forms, each with a trial and a test function. `", name,
                      "` has ", form->rank() == 1 ? "only a test function." : "neither.");
    for (const FunctionSpace& space : form->spaces)
      if (const FunctionSpace& first = problem.a.spaces[0]; space != first)
        throw FormError("an eigenproblem needs all its test and trial functions in one space. These are in ",
                        first.element().name(), " and in ", space.element().name(),
                        space.mesh() == first.mesh() ? "." : " on another mesh.");
  }
  return problem;
}

/// With the ghosts.
std::vector<int> fields_of_dofs(const FunctionSpace& space) {
  std::vector<int> fields(space.dofmap().size());
  const CellDofs dofs(space);
  for (int f = 1; f < std::ssize(space.element().fields()); ++f) {
    const Field& field = space.element().fields()[f];
    for (Index cell = 0, cells = space.mesh().num_cells(); cell < cells; ++cell)
      for (int k = 0; k < field.num_dofs(); ++k) fields[dofs.dof(cell, field.first_dof + k)] = f;
  }
  return fields;
}

/// Entries that join two fields have the units of both, so they count only where a column has no others.
std::vector<double> column_sizes(const Matrix& B, std::span<const int> fields, std::string_view name) {
  const DofMap& dofmap = B.trial_space().dofmap();
  std::vector<double> within(dofmap.size()), across(dofmap.size());
  const solver::Entries entries(B);
  const auto values = B.values().read();
  for (Index row = 0; row < dofmap.owned_size(); ++row)
    entries.for_each_in(row, [&](Index column, Offset position) {
      (fields[row] == fields[column] ? within : across)[column] += std::abs(values[position]);
    });
  for (std::vector<double>* sums : {&within, &across}) dofmap.halo->add_to_owners(*sums, dofmap.block_size);
  within.resize(dofmap.owned_size());
  bool finite = true;
  for (std::size_t j = 0; j < within.size(); ++j) {
    finite = finite && std::isfinite(within[j] + across[j]);
    if (within[j] == 0) within[j] = across[j];
  }
  if (dofmap.halo->ranks().any(!finite))
    throw ConvergenceError(
        "the matrix of `", name,
        "` holds NaN or infinity. Check the coefficients, and that the form neither divides "
        "by zero nor takes the root or logarithm of a negative number.");
  return within;
}

/// The geometric mean, which no small region of another material or mesh size sways.
double typical_ratio(std::span<const double> top, std::span<const double> bottom, const Ranks& ranks) {
  std::array<double, 2> sums{};
  auto& [logarithms, count] = sums;
  for (std::size_t j = 0; j < top.size(); ++j)
    if (top[j] > 0 && bottom[j] > 0) {
      logarithms += std::log(top[j]) - std::log(bottom[j]);
      ++count;
    }
  ranks.reduce(sums, Reduction::sum);
  return count > 0 ? std::exp(logarithms / count) : 1;
}

/// sum += factor B, where the pattern of `sum` includes B's. Multiplying by i takes the rows of real parts to
/// those of imaginary parts, and those back with the other sign.
void add_multiple(Complex factor, const Matrix& B, const Matrix& sum) {
  const Offset size = B.test_space().dofmap().block_size;
  const auto starts = B.sparsity().row_starts.read(), columns = B.sparsity().columns.read();
  const auto sum_starts = sum.sparsity().row_starts.read(), sum_columns = sum.sparsity().columns.read();
  const auto from = B.values().read();
  const auto to = sum.values().modify();
  for_each_index(B.test_space().dofmap().count.owned, [&](Offset i) {
    const Offset length = starts[i + 1] - starts[i], sum_length = sum_starts[i + 1] - sum_starts[i];
    for (Offset k = 0, place = 0; k < length; ++k) {
      while (sum_columns[sum_starts[i] + place] != columns[starts[i] + k]) ++place;
      for (Offset r = 0; r < size; ++r)
        for (Offset c = 0; c < size; ++c) {
          const auto entry = [&](Offset row) {
            return from[(starts[i] * size + row * length + k) * size + c];
          };
          double& out = to[(sum_starts[i] * size + r * sum_length + place) * size + c];
          out += factor.real() * entry(r);
          if (factor.imag() != 0) out += factor.imag() * (r % 2 == 0 ? -entry(r + 1) : entry(r - 1));
        }
    }
  });
}

}  // namespace

Pencil::Pencil(const EigenProblem& problem, const Conditions& bcs, const AssemblyOptions& assembly)
    : problem(checked_problem(problem)),
      bcs(bcs),
      A(assemble_matrix(problem.a, {}, assembly)),
      M(assemble_matrix(problem.m, {}, assembly)),
      fixed_(fixed_dofs(space(), bcs)),
      slip_(slip_nodes(bcs), {.ranks = ranks()}),
      fields_(fields_of_dofs(space())),
      masses_(column_sizes(M, fields_, "m")) {
  for (const Index dof : fixed_) masses_[dof] = 0;
  scale_ = typical_ratio(column_sizes(A, fields_, "a"), masses_, ranks());
  fields_.resize(masses_.size());
}

bool Pencil::is_complex() const { return false; }

CompiledForm Pencil::sum() const {
  CompiledForm both{problem.a.mesh, problem.a.spaces, problem.a.integrals, symmetric()};
  both.integrals.insert(both.integrals.end(), problem.m.integrals.begin(), problem.m.integrals.end());
  return both;
}

Matrix Pencil::shifted(Complex shift) const {
  const Matrix S = matrix_for(sum());
  S.values().zero();
  add_multiple(1, A, S);
  add_multiple(-shift, M, S);
  return S;
}

void Pencil::clear_fixed(std::span<double> x) const {
  for (const Index dof : fixed_) x[dof] = 0;
  Values values(Array<double>(x, Memory::host), {.ranks = ranks()});
  slip_.project(values);
}

void Pencil::free_product(const Matrix& B, std::span<const double> x, std::span<double> y) const {
  B.multiply(x, y);
  clear_fixed(y);
}

std::vector<double> Pencil::gross_product(const Matrix& B, std::span<const double> x) const {
  const Values operand(Array<double>(x), {.ranks = ranks()});
  Values product = unset_like(operand);
  multiply_magnitudes(solver::SquareMatrix(B).rows, with_ghosts(space(), operand), product);
  return {product.read().begin(), product.read().end()};
}

}  // namespace weakform::modes
