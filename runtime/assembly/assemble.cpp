#include <weakform/runtime/assembly/assemble.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/assembler.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/assembly/sparsity.hpp>

namespace weakform {
namespace {

void require_rank(int rank, const CompiledForm& form) {
  constexpr std::array tensors{"a number", "a vector", "a matrix"};
  if (form.rank() == rank) return;
  throw FormError("this form assembles to ", tensors.at(form.rank()), ", not to ", tensors.at(rank), ".");
}

void require_space(std::string_view role, const FunctionSpace& of_form, const FunctionSpace& of_tensor) {
  if (of_form == of_tensor) return;
  throw FormError("the form's ", role, " function is in ", of_form.element().name(),
                  ", but the tensor to assemble into is for ", of_tensor.element().name(),
                  of_form.mesh() == of_tensor.mesh() ? "" : " on another mesh", ". Assemble into a new one.");
}

void fill(const CompiledForm& a, Assembler& assembler, Matrix& A, const Conditions& bcs) {
  const FixedDofs fixed(A.test_space(), A.trial_space(), bcs);
  assembler.fill(a, A.values(), {&A.test_space().dofmap(), &A.trial_space().dofmap(), &A.sparsity()});
  if (bcs.empty()) {
    A.elimination().reset();
  } else {
    eliminate(A, fixed, assembler.executor());
  }
  A.values().publish();
}

}  // namespace

Matrix matrix_for(const CompiledForm& a) {
  require_rank(2, a);
  const auto& spaces = a.spaces;
  return {spaces[0], spaces[1], sparsity_of(a)};
}

double assemble_scalar(const CompiledForm& M, const AssemblyOptions& options) {
  if (M.has_imaginary_part())
    throw FormError("this functional is complex. Use assemble_complex, or integrate its real part.");
  return assemble_complex(M, options).real();
}

std::complex<double> assemble_complex(const CompiledForm& M, const AssemblyOptions& options) {
  require_rank(0, M);
  return Assembler::of(M, options).sum(M);
}

Vector assemble_vector(const CompiledForm& L, const AssemblyOptions& options) {
  require_rank(1, L);
  Vector b(L.spaces[0]);
  assemble(L, b, options);
  return b;
}

void assemble(const CompiledForm& L, Vector& out, const AssemblyOptions& options) {
  require_rank(1, L);
  require_space("test", L.spaces[0], out.space());
  Assembler::of(L, options).fill(L, out.values(), {&out.space().dofmap()});
  out.values().publish();
}

Matrix assemble_matrix(const CompiledForm& a, const Conditions& bcs, const AssemblyOptions& options) {
  require_rank(2, a);
  Assembler& assembler = Assembler::of(a, options);  // whose kernels compile while the pattern is found
  Matrix A = matrix_for(a);
  fill(a, assembler, A, bcs);
  return A;
}

void assemble(const CompiledForm& a, Matrix& out, const Conditions& bcs, const AssemblyOptions& options) {
  require_rank(2, a);
  require_space("test", a.spaces[0], out.test_space());
  require_space("trial", a.spaces[1], out.trial_space());
  require_room(a, out.sparsity());
  fill(a, Assembler::of(a, options), out, bcs);
}

LinearSystem assemble_system(const CompiledForm& a, const CompiledForm& L, const Conditions& bcs,
                             const AssemblyOptions& options) {
  LinearSystem system{assemble_matrix(a, bcs, options), assemble_vector(L, options)};
  lift(system.A, fixed_values(fixed_dofs(a.spaces[1], bcs), bcs), system.b);
  return system;
}

}  // namespace weakform
