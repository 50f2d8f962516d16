// Joins the compiler to the runtime: data enters forms through these conversions, which C++ applies unasked,
// and forms come back with kernels that compile when they are first run.
#pragma once

#include <weakform/compiler/language/form.hpp>
#include <weakform/runtime/solve/problem.hpp>

namespace weakform {

Domain as_domain(const Mesh& mesh);
/// A part of a space gives its collapse.
Space as_space(const FunctionSpace& space);
/// A part of a function gives that part of the whole.
Expr as_expr(const Function& function);
Expr as_expr(const Constant& constant);

/// The data behind a domain or a symbol. A form file's have none, which is a FormError.
Mesh mesh_of(const Domain& domain);
FunctionSpace function_space_of(const Space& space);
Function function_of(const Symbol& coefficient);
Constant constant_of(const Symbol& constant);

/// Checks the form and lowers it, unless one of the same structure has been. Asking again is free.
CompiledForm compile(const Form& form);

/// The linear form whose vector is the diagonal of a bilinear form's matrix.
CompiledForm compile_diagonal(const Form& a);

/// What applies a bilinear form without its matrix; see Operator.
CompiledOperator compile_operator(const Form& a);

/// `a == L` or `a == 0` with a bilinear `a`.
LinearProblem compile_linear(const Equation& equation);
/// `F == 0` or `F == L` with a linear `F`. The default Jacobian is its derivative with respect to `u`.
NonlinearProblem compile_nonlinear(const Equation& equation, const Function& u,
                                   const std::optional<Form>& J = {});

/// Whether the value at each node of this element follows from constants and from values at that node alone,
/// as in a cell model or a stage of a Runge-Kutta method.
bool is_nodewise(const Expr& e, const Element& element);

/// Interpolates the expression with a compiled kernel.
Interpolant as_interpolant(const Expr& e, Backend backend = Backend::openmp);
/// The kernel with which it does so on cells.
BoundKernel interpolation_kernel(const Expr& e, const FunctionSpace& space);

}  // namespace weakform
