#include <weakform/core/activity.hpp>
#include <weakform/core/stop_together.hpp>
#include <weakform/runtime/solve/equilibrium.hpp>
#include <weakform/runtime/solve/refinement.hpp>

namespace weakform {

using namespace solver;

namespace {

constexpr std::string_view singular_advice =
    " The matrix is probably singular, or too ill-conditioned for double precision. Check that the Dirichlet "
    "conditions fix the solution, that every unknown appears in the form and that mixed elements are stable; "
    "or "
    "give its `nullspace`.";

bool reads_functions(const CompiledForm& form) {
  return std::ranges::any_of(
      form.integrals, [](const CompiledIntegral& integral) { return !integral.kernel.coefficients.empty(); });
}

}  // namespace

class LinearSolver::State {
 public:
  State(const LinearProblem& problem, const Function& u, const Conditions& bcs, const SolverOptions& options)
      : methods_(problem, u, bcs, options, 1e-12),
        refinement_(methods_, options.rtol),
        equilibrium_(options.balance),
        load_form_(problem.L),
        finer_load_(problem.finer_load),
        load_(problem.L.spaces[0]),
        u_(u),
        assembly_(options.assembly) {}

  SolveReport solve() {
    const Activity timed("solve");
    const Ranks ranks = system().place().ranks;
    const StopTogether stop(!ranks.distributed(), [&](bool here) { return ranks.any(here); });
    const int assemblies = methods_.assemblies();
    In fixed_values = system().fixed_values();
    system().update();
    const Values b = right_hand_side(fixed_values);

    Values x = system().scratch().of(0.0);
    SolveReport report = largest(b) == 0 ? SolveReport{.method = "none needed"} : solve_by_any_method(b, x);
    scatter(system().last_fixed_values(), system().fixed(), x);
    equilibrium_.normalise(system(), x);
    Values solution(u_.space(), u_.values(), x.place());
    set(solution, x);
    report.stages = methods_.stages();
    report.assemblies = methods_.assemblies() - assemblies;
    return report;
  }

  [[nodiscard]] std::string explain() const { return methods_.explain(); }

 private:
  [[nodiscard]] SystemMatrix& system() const { return methods_.system(); }

  Values right_hand_side(In fixed_values) {
    assemble(load_form_, load_, assembly_);
    if (system().has_conditions()) system().lift(fixed_values, load_);
    Values b(load_.space(), load_.values(), system().place());
    system().clear_fixed(b);
    if (largest(b) == infinity)
      throw ConvergenceError(
          "the right-hand side holds NaN or infinity. Check the coefficients, and that the form neither "
          "divides by zero nor takes the root or logarithm of a negative number.");
    if (system().null_space().empty()) return b;
    const bool interpolated = !finer_load_ || reads_functions(load_form_) || largest(fixed_values) > 0;
    equilibrium_.require(system(), b, interpolated, [this] { return quadrature_error(); });
    equilibrium_.balance(system(), b);
    return b;
  }

  [[nodiscard]] Values quadrature_error() const {
    const auto vector_of = [&](const CompiledForm& form) {
      return Values(load_.space(), assemble_vector(form, assembly_).values(), system().place());
    };
    Values difference = vector_of(finer_load_ ? finer_load_() : load_form_);
    add(-1, vector_of(load_form_), difference);
    return difference;
  }

  SolveReport solve_by_any_method(In b, Out x) {
    while (true) {
      try {
        set(x, Values(u_.space(), u_.values(), x.place()));
        system().clear_fixed(x);
        SolveReport report = refinement_.solve(b, x);
        methods_.require_options_read();
        return report;
      } catch (const LinearFailure& failure) {
        const bool direct = methods_.is_direct();
        if (!methods_.advance(failure)) throw methods_.give_up(failure.what(), direct ? singular_advice : "");
        system().fixed_values();
        system().update();
      } catch (...) {
        methods_.discard();
        throw;
      }
    }
  }

  MethodChain methods_;
  Refinement refinement_;
  Equilibrium equilibrium_;
  CompiledForm load_form_;
  std::function<CompiledForm()> finer_load_;
  Vector load_;
  Function u_;
  AssemblyOptions assembly_;
};

LinearSolver::LinearSolver(const LinearProblem& problem, const Function& u, const Conditions& bcs,
                           const SolverOptions& options)
    : state_(std::make_shared<State>(problem, u, bcs, options)) {}

SolveReport LinearSolver::solve() { return state_->solve(); }
std::string LinearSolver::explain() const { return state_->explain(); }

}  // namespace weakform
