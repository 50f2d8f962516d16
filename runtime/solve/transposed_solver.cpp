#include <weakform/runtime/solve/transposed_solver.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/core/stop_together.hpp>

namespace weakform::solver {

SolveReport TransposedSolver::solve(const Vector& load, const Function& out) {
  const std::vector<FunctionSpace>& spaces = original_.system().form().spaces;
  if (load.space() != spaces[1] || out.space() != spaces[0])
    throw FormError("a transposed solve takes a load in the trial space, ", spaces[1].element().name(),
                    ", and gives a whole function of the test space. These are in ",
                    load.space().element().name(), " and ", out.space().element().name(),
                    load.space().mesh() == spaces[1].mesh() && out.space().mesh() == spaces[0].mesh()
                        ? "."
                        : ", on another mesh.");
  const Activity timed("transposed solve");
  const Ranks ranks = original_.system().place().ranks;
  const StopTogether stop(!ranks.distributed(), [&](bool here) { return ranks.any(here); });
  const int assemblies = original_.assemblies();
  original_.follow_view();
  MethodChain& methods = original_.transposed();
  if (!refinement_) refinement_.emplace(methods, rtol_);
  methods.update();

  // The forward solve balances, solves and normalises. The first and the last are each other's transposes.
  const bool has_null_space = !original_.system().null_space().empty();
  if (has_null_space) original_.update();
  Values b = methods.system().scratch().of(Values(load.space(), load.values(), methods.system().place()));
  methods.system().clear_fixed(b);
  if (largest(b) == infinity) throw ConvergenceError("the load of a transposed solve holds NaN or infinity.");
  const double whole = largest(b);
  if (has_null_space) equilibrium_.remove_imbalance(original_.system(), b);

  Values x = methods.system().scratch().of(0.0);
  const bool is_zero = largest(b) <= 1e-14 * whole;
  SolveReport report = is_zero ? SolveReport{.method = "none needed"} : solve_by_any_method(methods, b, x);
  if (original_.system().null_space().two_sided()) equilibrium_.normalise(original_.system(), x);
  methods.system().clear_fixed(x);
  Values solution(out.space(), out.values(), x.place());
  set(solution, x);
  report.stages = methods.stages();
  report.assemblies = original_.assemblies() - assemblies;
  return report;
}

SolveReport TransposedSolver::solve_by_any_method(MethodChain& methods, In b, Out x) {
  while (true) {
    try {
      return refinement_->solve_homogeneous(b, x);
    } catch (const LinearFailure& failure) {
      if (!methods.advance(failure))
        throw methods.give_up(concat("the transposed solve failed: ", failure.what()), "");
      methods.update();
    } catch (...) {
      methods.discard();
      throw;
    }
  }
}

}  // namespace weakform::solver
