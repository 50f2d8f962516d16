// Norms, errors and projections.
#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/solve/solve.hpp>

namespace weakform {

/// Anything with a value at each point: numbers, a constant, an expression, a function on any mesh, or a
/// function of the coordinates as an Interpolant takes it.
struct Quantity {
  Quantity(const Expr& e) : held(e) {}
  Quantity(double number) : held(Expr(number)) {}
  Quantity(const Constant& constant) : held(Expr(constant)) {}
  Quantity(const Function& function) : held(function) {}
  Quantity(const Interpolant& value) : held(value) {}
  template <class F>
    requires PlainFunction<F> || std::invocable<F, const Points&, std::span<double>>
  Quantity(F function) : held(Interpolant(std::move(function))) {}

  std::variant<Expr, Function, Interpolant> held;
};

/// Over the expression's mesh. `type` is "L2", "H1", "Hdiv" or "Hcurl"; or "H10", "Hdiv0" or "Hcurl0" for the
/// derivative alone. Derivatives are taken cell by cell.
double norm(const Expr& e, std::string_view type = "L2", const AssemblyOptions& options = {});

/// The norm of `exact - uh`, of which one is a Function. It is exact if the other is a polynomial of at most
/// `degree_rise` degrees more. Functions on two meshes are compared on the one with more cells.
double errornorm(const Quantity& exact, const Quantity& uh, std::string_view type = "L2", int degree_rise = 3,
                 const AssemblyOptions& options = {});

/// The functionals whose roots those two are.
Form squared_norm(const Expr& e, std::string_view type);
Form squared_error(const Quantity& exact, const Quantity& uh, std::string_view type, int degree_rise);

/// The new function that is nearest to `value` in the L2 norm, among those of the space that satisfy `bcs`.
Function project(const Quantity& value, const FunctionSpace& space, const Conditions& bcs = {},
                 SolverOptions options = {}, std::string name = {});

}  // namespace weakform
