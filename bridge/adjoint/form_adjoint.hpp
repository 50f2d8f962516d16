// Takes the derivatives of some number by the result of an assembly or a solve, and gives those by its
// inputs. All inputs are read as they are now.
#pragma once

#include <map>

#include <weakform/bridge/adjoint/sensitivity.hpp>
#include <weakform/runtime/assembly/assemble.hpp>

namespace weakform {

/// Of assembling a functional or a linear form.
class FormAdjoint {
 public:
  FormAdjoint(const Form& form, const AssemblyOptions& options);

  /// Sets the derivatives by the result, which for a functional are one number.
  void seed(const Sensitivity& by_result);
  /// Each derivative is compiled when it is first asked for.
  Sensitivity by(const Tracked& input);

 private:
  struct Derivative {
    CompiledForm form;
    /// A constant has a functional, which is assembled once for each component of this.
    std::optional<Constant> direction = {};
  };
  [[nodiscard]] Derivative derive(const Tracked& input) const;

  Form functional_;
  AssemblyOptions options_;
  /// What stands for the test function of a linear form.
  std::optional<Function> weights_;
  double factor_ = 1;
  std::map<const void*, Derivative> derivatives_;
};

/// Of solving `a == L` or `F == L` into `u`. The caller puts the answer into `solution`, and then solves the
/// transposed system into `multiplier`.
class EquationAdjoint {
 public:
  EquationAdjoint(const Equation& equation, const Function& u, std::vector<Function> nullspace,
                  const AssemblyOptions& options);

  [[nodiscard]] const Function& solution() const { return solution_; }
  [[nodiscard]] const Function& multiplier() const { return multiplier_; }

  /// By an input of the forms. If that is `u`, it means the values from before the solve.
  Sensitivity by(const Tracked& input, const Sensitivity& by_solution);
  /// By an assembled right side.
  [[nodiscard]] Sensitivity by_load() const;
  /// By the values that conditions give to the fixed dofs. The other entries mean nothing.
  Sensitivity by_fixed_values(const Sensitivity& by_solution);

 private:
  [[nodiscard]] Form lagrangian() const;
  void find_excesses(const Sensitivity& by_solution);

  AssemblyOptions options_;
  Function solution_, multiplier_;
  Form residual_;
  std::vector<Function> nullspace_;
  /// With a null space: the sources that were taken out of the load, and out of the transposed system's.
  std::vector<Function> excesses_;
  FormAdjoint derivatives_;
};

}  // namespace weakform
