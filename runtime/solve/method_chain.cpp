#include <weakform/runtime/solve/method_chain.hpp>

#include <utility>

#include <weakform/core/warn.hpp>
#include <weakform/runtime/solve/cellwise.hpp>
#include <weakform/runtime/solve/own_krylov.hpp>
#include <weakform/runtime/solve/place.hpp>

namespace weakform::solver {
namespace {

class NoPreconditioner : public Preconditioner {
 public:
  [[nodiscard]] std::string name() const override { return "none"; }
  void apply(In b, Out x) override { set(x, b); }
};

BilinearForm checked_form(const LinearProblem& problem, const Function& u, const SolverOptions& options) {
  require_matching(problem.a, problem.L, u);
  check_rtol(options.rtol);
  if (options.balance && options.nullspace.empty())
    throw FormError(
        "`balance` removes the part of a load that a null space leaves without a solution. Give the "
        "functions of that space as `nullspace`.");
  if (options.library == SolverLibrary::eigen && problem.a.mesh.ranks().distributed())
    throw BackendError(
        "Eigen solves on one process only. Under MPI, solve with PETSc, and leave WEAKFORM_SOLVER unset.");
  return {problem.a, problem.derived};
}

}  // namespace

MethodChain::MethodChain(const LinearProblem& problem, const Function& u, const Conditions& bcs,
                         const SolverOptions& options, double krylov_tolerance)
    : form_(checked_form(problem, u, options)),
      bcs_(bcs),
      assembly_(options.assembly),
      never_stores_(options.matrix_free),
      library_(library_of(options.library)),
      given_(options.petsc),
      policy_(choose_policy(form_, library_, given_, options.matrix_free)),
      null_space_(u.space(), options.nullspace, Place{.ranks = problem.a.mesh.ranks()}),
      gauge_(u.space()),
      failures_(policy_.candidates.size()) {
  const OptionSet base = given_.over({{"ksp_rtol", concat(policy_.chosen ? 1e-10 : krylov_tolerance)}});
  for (const Candidate& method : policy_.candidates) options_.push_back(base.over(method.defaults));
  choose_system();
}

void MethodChain::choose_system() {
  const Positions fixed(fixed_dofs(form_.compiled.spaces[1], bcs_));
  if (!candidate().matrix_free) {
    if (!assembled_)
      assembled_.emplace(form_, bcs_, fixed, assembly_,
                         null_space_.copied_to(place_of(form_.compiled, assembly_)));
    system_ = &*assembled_;
  } else {
    if (!bcs_.empty() && form_.compiled.spaces[0] != form_.compiled.spaces[1])
      throw FormError(
          "a system with Dirichlet conditions needs its test and trial functions in the same space.");
    if (!matrix_free_) {
      const Operator product(form_.derived->as_operator(), bcs_, assembly_);
      matrix_free_.emplace(form_, product, bcs_, fixed,
                           null_space_.copied_to(place_of(product.forms().action, assembly_)));
    }
    system_ = &*matrix_free_;
  }
  gauge_.follow(*system_);
}

int MethodChain::assemblies() const {
  return (assembled_ ? assembled_->assemblies() : 0) + (matrix_free_ ? matrix_free_->assemblies() : 0);
}

Preconditioning MethodChain::precondition() {
  findings_ = {};
  const Recipe recipe{library_, options(), candidate().variant, !never_stores_, findings_};
  switch (candidate().kind) {
    case Candidate::Kind::stored: return precondition_stored(*assembled_, recipe);
    case Candidate::Kind::in_degree: return precondition_in_degree(*matrix_free_, recipe);
    case Candidate::Kind::blocks:
      return precondition_blocks(*system_, policy_.constraints, options().text("ksp_type") == "minres",
                                 recipe);
    case Candidate::Kind::diagonal: return make_jacobi(copy_of(matrix_free_->diagonal()));
    default: return std::make_unique<NoPreconditioner>();
  }
}

Method& MethodChain::current() {
  if (allocation_ != system_->allocations()) method_.reset();
  allocation_ = system_->allocations();
  if (method_) return *method_;
  // Destroying a method is collective, and a rank may be letting go of it alone, on its way out with an
  // error.
  const Ranks& ranks = system_->place().ranks;
  ranks.release_unused();
  findings_ = {};
  switch (candidate().kind) {
    case Candidate::Kind::library: method_ = library_.make(*assembled_, options()); break;
    case Candidate::Kind::cellwise: method_ = make_cellwise(*assembled_); break;
    default: method_ = library_.make_over(*system_, options(), [this] { return precondition(); });
  }
  ranks.keep(method_);
  failures_[position_].clear();
  return *method_;
}

Stages MethodChain::stages() const {
  Stages stages = findings_.stages;
  if (method_) stages[linear_stage] = side_of(method_->memory());
  stages["assembly"] = side_of(assembly_.backend == Backend::cuda ? Memory::device : Memory::host);
  stages["residuals"] = side_of(system_->place().memory());
  return stages;
}

std::string MethodChain::explain() const {
  std::string text = policy_.finding + " These methods are tried in turn:\n";
  for (std::size_t k = 0; k < failures_.size(); ++k) {
    text += concat(k + 1, ". ", policy_.candidates[k].description, "\n");
    if (!failures_[k].empty()) text += concat("   Given up: ", failures_[k], "\n");
    if (k != position_ || !method_) continue;
    text += concat("   In use: ", method_->name(), "\n");
    for (const std::string& reason : findings_.reasons) text += concat("   - ", reason, "\n");
  }
  return left_device_.empty() ? text : concat(text, left_device_, "\n");
}

bool MethodChain::advance(const LinearFailure& failure) {
  discard();
  using Cause = LinearFailure::Cause;
  if (failure.cause() == Cause::device && left_device_.empty()) {
    left_device_ = concat(failure.what(), " From here on, PETSc solves on the host.");
    print_warning(left_device_);
    for (OptionSet& options : options_) options = options.over({{"vec_type", "standard"}});
    return true;
  }
  failures_[position_] = failure.what();
  if (failure.cause() == Cause::memory && candidate().kind == Candidate::Kind::library)
    no_room_ = failure.what();
  const auto is_left_out = [&](const Candidate& next) {
    switch (next.when) {
      case Candidate::When::after_stall: return failure.cause() != Cause::stall;
      case Candidate::When::unless_stalled: return failure.cause() == Cause::stall;
      case Candidate::When::without_room: return no_room_.empty();
      // Where one factorisation does not fit, no other will.
      default: return !no_room_.empty() && next.kind == Candidate::Kind::library;
    }
  };
  std::size_t next = position_ + 1;
  while (next < failures_.size() && is_left_out(policy_.candidates[next])) ++next;
  if (next == failures_.size()) return false;
  position_ = next;
  choose_system();
  return true;
}

void MethodChain::require_options_read() const {
  // A method that failed may have stopped before it came to the options that were meant for it.
  if (position_ > 0 || !method_ || system_->place().ranks.any(given_.unread().empty())) return;
  throw BackendError("the solver, ", method_->name(), ", has no use for the option",
                     given_.unread().size() > 1 ? "s " : " ", join(given_.unread()), ". ",
                     library_.advice_on_options);
}

ConvergenceError MethodChain::give_up(std::string_view reason, std::string_view advice) {
  std::string text(reason);
  if (no_room_.empty()) {
    text += advice;
  } else if (text.find(no_room_) == std::string::npos) {
    text += " A direct method cannot take over, since " + no_room_;
  }
  discard();
  no_room_.clear();
  if (std::exchange(position_, 0) > 0) choose_system();
  if (given_.unread().empty()) return ConvergenceError(text);
  return ConvergenceError(text, " These options had not been read: ", join(given_.unread()), ".");
}

}  // namespace weakform::solver
