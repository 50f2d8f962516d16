#include <weakform/runtime/modes/pencil.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/modes/matrix_sums.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::modes {
namespace {

using solver::Values;

EigenProblem checked_problem(const EigenProblem& problem) {
  for (const auto& [name, form] : {std::pair("a", &problem.a), std::pair("m", &problem.m)}) {
    if (form->rank() != 2)
      throw FormError("eigensolve takes two bilinear forms, each with a trial and a test function. `", name,
                      "` has ", form->rank() == 1 ? "only a test function." : "neither.");
    for (const FunctionSpace& space : form->spaces)
      if (const FunctionSpace& first = problem.a.spaces[0]; space != first)
        throw FormError("an eigenproblem needs all its test and trial functions in one space. These are in ",
                        first.element().name(), " and in ", space.element().name(),
                        space.mesh() == first.mesh() ? "." : " on another mesh.");
    if (form->spaces[1].element().is_complex() && !form->complex_linear)
      throw FormError("a complex eigenproblem must be linear in its trial function, and `", name,
                      "` takes a conjugate, a real part or an imaginary part of that.");
  }
  return problem;
}

/// With the ghosts.
std::vector<int> fields_of_dofs(const FunctionSpace& space) {
  std::vector<int> fields(space.dofmap().size());
  for (int f = 1; f < std::ssize(space.element().fields()); ++f) {
    const FunctionSpace field = space.field(f);
    const CellDofs dofs(field);
    for (Index cell = 0, cells = field.mesh().num_cells(); cell < cells; ++cell)
      for (int k = 0; k < dofs.size(); ++k) fields[dofs.dof(cell, k)] = f;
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

}  // namespace

Pencil::Pencil(const EigenProblem& problem, const Conditions& bcs, const EigenOptions& options)
    : problem_(checked_problem(problem)),
      bcs_(bcs),
      fixed_(fixed_dofs(problem.a.spaces[1], bcs)),
      slip_(slip_nodes(bcs), {.ranks = problem.a.mesh.ranks()}),
      assembled_A_(assemble_matrix(problem.a, {}, options.assembly)),
      assembled_M_(assemble_matrix(problem.m, {}, options.assembly)),
      pattern_(joint_pattern(assembled_A_, assembled_M_)),
      A_(options.target.imag() == 0 ? assembled_A_ : widened(assembled_A_)),
      M_(options.target.imag() == 0 ? assembled_M_ : widened(assembled_M_)),
      fields_(fields_of_dofs(space())),
      masses_(column_sizes(M_, fields_, "m")) {
  const int parts = is_widened() ? 2 : 1;
  for (const Offset dof : fixed_) std::fill_n(masses_.begin() + dof * parts, parts, 0.0);
  scale_ = typical_ratio(column_sizes(A_, fields_, "a"), masses_, ranks());
  fields_.resize(masses_.size());
}

Matrix Pencil::widened(const Matrix& B) const {
  const FunctionSpace& own = B.trial_space();
  return own.element().is_complex() ? B : sum_of({{1, B}}, complex_space(own), pattern_);
}

Matrix Pencil::shifted_matrix(Complex shift) const {
  if (!is_widened()) return sum_of({{1, A_}, {-shift, M_}}, space(), pattern_);
  // The conditions are of the real space, so each part gets them before the two are joined.
  const FunctionSpace& real = problem_.a.spaces[1];
  Matrix re = sum_of({{1, assembled_A_}, {-shift.real(), assembled_M_}}, real, pattern_);
  Matrix im = sum_of({{-shift.imag(), assembled_M_}}, real, pattern_);
  const FixedDofs fixed(real, real, bcs_);
  for (Matrix* part : {&re, &im}) eliminate(*part, fixed, {});
  return sum_of({{1, re}, {Complex(0, 1), im}}, space(), pattern_);
}

std::pair<LinearProblem, Conditions> Pencil::shifted(Complex shift, bool may_derive) const {
  const CompiledForm no_load{space().mesh(), {space()}, {}};
  if (may_derive && problem_.shifted && shift.imag() == 0) {
    const BilinearForm form = problem_.shifted(shift.real());
    return {{form.compiled, no_load, form.derived}, bcs_};
  }
  const CompiledForm kind{
      .mesh = space().mesh(),
      .spaces = {space(), space()},
      .integrals = {},
      .symmetric = symmetric() && shift.imag() == 0,
      .complex_linear = is_complex(),
      .complex_symmetric =
          is_widened() ? symmetric() : problem_.a.complex_symmetric && problem_.m.complex_symmetric};
  return {
      {.a = kind, .L = no_load, .matrix = shifted_matrix(shift), .any_form = [m = problem_.m] { return m; }},
      is_widened() ? Conditions() : bcs_};
}

void Pencil::clear_fixed(std::span<double> x) const {
  const std::size_t parts = is_widened() ? 2 : 1;
  for (std::size_t part = 0; part < parts; ++part) {
    for (const Index dof : fixed_) x[dof * parts + part] = 0;
    if (!slip_.nodes().any()) continue;
    Values own(x.size() / parts, {.ranks = ranks()});
    const auto values = own.array().overwrite();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = x[i * parts + part];
    slip_.project(own);
    for (std::size_t i = 0; i < values.size(); ++i) x[i * parts + part] = values[i];
  }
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
