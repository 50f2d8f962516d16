// Dirichlet conditions are applied after assembly, to the few entries that they touch, so that the loops over
// cells know nothing of them.
#pragma once

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/space/slip.hpp>

namespace weakform {

/// The dofs that conditions fix in a matrix's test and trial spaces, ascending. Ghosts are not listed.
struct FixedDofs {
  std::vector<Index> rows, columns;
  SlipNodes slipping_rows, slipping_columns;

  /// A condition on neither space is a FormError.
  FixedDofs(const FunctionSpace& test, const FunctionSpace& trial, const Conditions& bcs);
};

/// Zeroes those rows and columns, with 1 on the diagonal if the spaces are the same, and keeps what `lift`
/// needs. For nodes that slip, see slip_elimination.hpp. Collective.
void eliminate(Matrix& A, const FixedDofs& fixed, const Executor& executor);

/// The rows that `eliminate` last fixed, and where it ran.
std::span<const Index> eliminated_rows(const Matrix& A);
Executor elimination_executor(const Matrix& A);

}  // namespace weakform
