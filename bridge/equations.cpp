#include <weakform/bridge/equations.hpp>

#include <algorithm>

#include <weakform/bridge/derived_forms.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/core/error.hpp>

namespace weakform {

CompiledOperator compile_operator(const Form& a) {
  // Compiling checks that the form is linear in its trial function, which its action no longer shows.
  const CompiledForm matrix = compile(a);
  if (matrix.rank() != 2)
    throw FormError(
        "an operator is made from a bilinear form, with a trial and a test function. This form has ",
        matrix.rank() == 1 ? "only a test function." : "neither.");
  const Function operand(matrix.spaces[1], "operand");
  const auto in_space = [a](const FunctionSpace& space) {
    const std::vector<SymbolPtr> arguments = a.arguments();
    return compile(
        replace(a, {{Expr(arguments[0]), TestFunction(space)}, {Expr(arguments[1]), TrialFunction(space)}}));
  };
  return {compile(action(a, operand)), operand, [a] { return compile_diagonal(a); }, in_space};
}

LinearProblem compile_linear(const Equation& equation) {
  const CompiledForm a = compile(equation.left);
  if (a.rank() != 2) throw FormError("the left side of a linear problem needs a trial and a test function.");
  if (equation.right.integrals().empty()) return {a, {a.mesh, {a.spaces[0]}, {}}, derive_from(equation.left)};
  const CompiledForm L = compile(equation.right);
  if (L.rank() == 1) return {a, L, derive_from(equation.left), finer_rules(equation.right)};
  throw FormError(
      "the right side of a linear problem needs a test function and no trial function. To sort the terms of "
      "an equation F, write lhs(F) == rhs(F).");
}

BilinearForm compile_bilinear(const Form& a) {
  const CompiledForm compiled = compile(a);
  if (compiled.rank() != 2)
    throw FormError(
        "a matrix or a preconditioner needs a form with a trial and a test function. This one has ",
        compiled.rank() == 1 ? "only a test function." : "neither.");
  return {compiled, derive_from(a)};
}

LinearProblem compile_linear(const Form& a, const Vector& b) {
  const BilinearForm left = compile_bilinear(a);
  LinearProblem problem = left.compiled == b;
  problem.derived = left.derived;
  return problem;
}

LinearProblem compile_linear(const Matrix& A, const Vector& b) {
  LinearProblem problem = A == b;
  problem.any_form = [mesh = A.test_space().mesh()] { return compile(Expr(1.0) * dx.on(mesh)); };
  return problem;
}

NonlinearProblem compile_nonlinear(const Equation& equation, const Function& u,
                                   const std::optional<Form>& J) {
  const Form residual = equation.right.integrals().empty() ? equation.left : equation.left - equation.right;
  const CompiledForm F = compile(residual);
  if (F.rank() != 1) {
    throw FormError(
        "a nonlinear problem is written F == 0, where F has a test function and no trial function.",
        F.rank() == 0 ? " To minimise an energy, take F = derivative(energy, u)." : "");
  }
  const auto is_u = [&](const SymbolPtr& coefficient) { return coefficient->data.identity == u.identity(); };
  if (std::ranges::none_of(residual.symbols(Kind::coefficient), is_u)) {
    throw FormError(
        "the residual does not contain the function to solve for. Write F in terms of it, or solve a == L "
        "with a trial function.");
  }
  const Form jacobian = J ? *J : derivative(residual, u);
  return {F, compile(jacobian), derive_from(jacobian)};
}

}  // namespace weakform
