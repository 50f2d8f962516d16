#pragma once

#include <optional>

#include <weakform/runtime/assembly/compiled_form.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/linalg/vector.hpp>
#include <weakform/runtime/space/dirichlet.hpp>

namespace weakform {

struct AssemblyOptions {
  Backend backend = Backend::openmp;
  /// By default, the fastest that gives the same bits every run.
  std::optional<Strategy> strategy = {};

  bool operator==(const AssemblyOptions&) const = default;
};

using Conditions = std::vector<DirichletBC>;

/// A functional that has an imaginary part needs the second.
double assemble_scalar(const CompiledForm& M, const AssemblyOptions& options = {});
std::complex<double> assemble_complex(const CompiledForm& M, const AssemblyOptions& options = {});
Vector assemble_vector(const CompiledForm& L, const AssemblyOptions& options = {});
/// The rows and columns that `bcs` fix are zeroed, with 1 on their diagonal.
Matrix assemble_matrix(const CompiledForm& a, const Conditions& bcs = {},
                       const AssemblyOptions& options = {});

/// A matrix with the pattern that `a` needs. Its values are not set, and take no memory until they are.
Matrix matrix_for(const CompiledForm& a);

/// Assembles into an existing tensor, which is overwritten.
void assemble(const CompiledForm& L, Vector& out, const AssemblyOptions& options = {});
void assemble(const CompiledForm& a, Matrix& out, const Conditions& bcs = {},
              const AssemblyOptions& options = {});

/// Makes `b` the right-hand side for which the solution takes `values` at the dofs that were fixed when `A`
/// was assembled (see `fixed_values`). Runs where `A` was assembled, and may be repeated for other vectors.
void lift(const Matrix& A, std::span<const double> values, Vector& b);

struct LinearSystem {
  Matrix A;
  Vector b;
};

LinearSystem assemble_system(const CompiledForm& a, const CompiledForm& L, const Conditions& bcs = {},
                             const AssemblyOptions& options = {});

}  // namespace weakform
