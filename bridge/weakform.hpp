// All of weakform, for a program that writes its forms in C++. Link weakform::compiler.
#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/bridge/equations.hpp>
#include <weakform/bridge/interpolation_matrix.hpp>
#include <weakform/bridge/modes.hpp>
#include <weakform/bridge/norms.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/read_mesh.hpp>
#include <weakform/runtime/io/write.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/refine/refine.hpp>
#include <weakform/runtime/solve/operator.hpp>
#include <weakform/runtime/solve/solve.hpp>

namespace weakform {

inline double assemble_scalar(const Form& M, const AssemblyOptions& options = {}) {
  return assemble_scalar(compile(M), options);
}
inline std::complex<double> assemble_complex(const Form& M, const AssemblyOptions& options = {}) {
  return assemble_complex(compile(M), options);
}
inline Vector assemble_vector(const Form& L, const AssemblyOptions& options = {}) {
  return assemble_vector(compile(L), options);
}

inline Matrix assemble_matrix(const Form& a, const Conditions& bcs = {},
                              const AssemblyOptions& options = {}) {
  return assemble_matrix(compile(a), bcs, options);
}

inline void assemble(const Form& L, Vector& out, const AssemblyOptions& options = {}) {
  assemble(compile(L), out, options);
}

inline void assemble(const Form& a, Matrix& out, const Conditions& bcs = {},
                     const AssemblyOptions& options = {}) {
  assemble(compile(a), out, bcs, options);
}

inline LinearSystem assemble_system(const Form& a, const Form& L, const Conditions& bcs = {},
                                    const AssemblyOptions& options = {}) {
  return assemble_system(compile(a), compile(L), bcs, options);
}

/// The form as a matrix that is never stored.
inline Operator make_operator(const Form& a, const Conditions& bcs = {},
                              const AssemblyOptions& options = {}) {
  return Operator(compile_operator(a), bcs, options);
}

/// `a == L`, or `F == 0` by Newton's method from `u`.
inline SolveReport solve(const Equation& equation, const Function& u, const Conditions& bcs = {},
                         const SolverOptions& options = {}) {
  if (equation.left.rank() == 2) return solve(compile_linear(equation), u, bcs, options);
  return solve(compile_nonlinear(equation, u), u, bcs, options);
}

}  // namespace weakform
