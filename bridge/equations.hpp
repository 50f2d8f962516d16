// Problems that are partly assembled already, for a program that has the compiler.
#pragma once

#include <weakform/bridge/bridge.hpp>

namespace weakform {

/// With what the solvers can derive from it.
BilinearForm compile_bilinear(const Form& a);

/// `a == b` with an assembled vector, which the solver lifts.
LinearProblem compile_linear(const Form& a, const Vector& b);
inline LinearProblem operator==(const Form& a, const Vector& b) { return compile_linear(a, b); }
/// `A == b`, which can then be solved on a GPU wherever the matrix was assembled.
LinearProblem compile_linear(const Matrix& A, const Vector& b);

}  // namespace weakform
