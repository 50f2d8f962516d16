#include <weakform/runtime/solve/method_chain.hpp>

#include <utility>

#include <weakform/core/warn.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/solve/cellwise.hpp>
#include <weakform/runtime/solve/copied_matrices.hpp>
#include <weakform/runtime/solve/library_level.hpp>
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
  if (!options.bounds.empty() && options.matrix_free)
    throw BackendError("a problem with bounds needs its matrix. Leave out `matrix_free`.");
  if (!options.bounds.empty() && !options.nullspace.empty())
    throw FormError(
        "`bounds` and `nullspace` cannot be combined, since a solution within bounds is not free to shift. "
        "Fix "
        "what the bounds leave free by a condition.");
  return {problem.a, problem.derived, problem.matrix};
}

std::optional<BilinearForm> checked_preconditioner(const CompiledForm& a, const SolverOptions& options) {
  if (!options.preconditioner) return std::nullopt;
  if (options.preconditioner->compiled.spaces != a.spaces)
    throw FormError(
        "the preconditioner must be a bilinear form with the problem's test and trial functions, in ",
        a.spaces[1].element().name(), ".");
  return *options.preconditioner;
}

/// Without the compiler only the spaces are exchanged, which is enough for a matrix that is never assembled.
BilinearForm transposed_form(BilinearForm a) {
  if (a.derived && !a.matrix) return a.derived->transposed();
  std::swap(a.compiled.spaces[0], a.compiled.spaces[1]);
  if (a.derived) a.derived = a.derived->transposed().derived;
  return a;
}

}  // namespace

/// Solves with the factors of the original chain.
class MethodChain::Transposing : public Method {
 public:
  explicit Transposing(MethodChain& original) : original_(original) {}

  [[nodiscard]] std::string name() const override { return method().name(); }
  [[nodiscard]] Memory memory() const override { return method().memory(); }
  LinearOutcome solve(In b, Out x, const Goal& /*goal*/) override {
    try {
      return method().solve_transposed(b, x);
    } catch (...) {
      original_.discard();
      throw;
    }
  }

 private:
  [[nodiscard]] Method& method() const {
    original_.current();
    return *original_.method_;
  }
  MethodChain& original_;
};

MethodChain::MethodChain(const LinearProblem& problem, const Function& u, const Conditions& bcs,
                         const SolverOptions& options, double krylov_tolerance)
    : form_(checked_form(problem, u, options)),
      preconditioner_(checked_preconditioner(problem.a, options)),
      load_(problem.load),
      any_form_(problem.any_form),
      bcs_(bcs),
      assembly_(options.assembly),
      never_stores_(options.matrix_free),
      always_stores_(problem.matrix || !options.bounds.empty()),
      krylov_tolerance_(krylov_tolerance),
      library_(library_of(options.library)),
      given_(options.petsc),
      policy_(choose_policy(form_, preconditioner_, library_, given_, options.matrix_free)),
      null_space_(u.space(), options.nullspace, Place{.ranks = problem.a.mesh.ranks()},
                  problem.a.complex_linear && u.space().element().is_complex()),
      gauge_(u.space()) {
  list_options();
  choose_system();
}

MethodChain::MethodChain(MethodChain* original)
    : form_(transposed_form(original->form_)),
      preconditioner_(original->preconditioner_ ? std::optional(transposed_form(*original->preconditioner_))
                                                : std::nullopt),
      bcs_(original->bcs_),
      assembly_(original->assembly_),
      never_stores_(original->never_stores_),
      always_stores_(original->always_stores_ || (!never_stores_ && !original->null_space_.empty())),
      krylov_tolerance_(original->krylov_tolerance_),
      library_(original->library_),
      given_(original->given_),
      policy_(choose_policy(form_, preconditioner_, library_, given_, never_stores_)),
      null_space_(original->null_space_.copied_to(original->null_space_.place())),
      gauge_(form_.compiled.spaces[1]),
      original_(original) {
  list_options();
  if (policy_.candidates.size() == original->policy_.candidates.size()) position_ = original->position_;
  choose_system();
}

void MethodChain::list_options() {
  const OptionSet base = given_.over({{"ksp_rtol", concat(policy_.chosen ? 1e-10 : krylov_tolerance_)}});
  for (const Candidate& method : policy_.candidates) options_.push_back(base.over(method.defaults));
  failures_.resize(policy_.candidates.size());
}

MethodChain& MethodChain::transposed() {
  if (form_.compiled.symmetric) return *this;
  if (never_stores_ && !null_space_.empty()) {
    update();
    if (!system_->null_space().two_sided())
      throw BackendError(
          "a transposed solve needs the matrix, since the transpose has another null space. "
          "Leave out `matrix_free`.");
  }
  if (!transposed_) transposed_.reset(new MethodChain(this));
  // It may have been solving with factors that this chain has since given up.
  const bool borrows = dynamic_cast<const Transposing*>(transposed_->method_.get()) != nullptr;
  if (borrows && (!is_direct() || position_ != transposed_->position_)) transposed_->discard();
  return *transposed_;
}

Place MethodChain::place_for(const CompiledForm& form) const {
  if (!form_.matrix || !form.integrals.empty() || assembly_.backend != Backend::cuda)
    return place_of(form, assembly_);
  if (const Executor executor = elimination_executor(*form_.matrix); executor.module())
    return {executor, form.mesh.ranks()};
  if (any_form_) return place_of(any_form_(), assembly_);
  throw BackendError(
      "a matrix alone brings no code for the GPU. Solve compile_linear(A, b), or a == b with "
      "the matrix's form.");
}

AssembledMatrix& MethodChain::stored() {
  if (assembled_) return *assembled_;
  if (original_) return *(assembled_ = std::make_unique<TransposedMatrix>(form_, original_->stored()));
  NullSpace null_space = null_space_.copied_to(place_for(form_.compiled));
  if (form_.matrix) {
    assembled_ = std::make_unique<GivenMatrix>(form_, load_, bcs_, assembly_, std::move(null_space));
  } else {
    assembled_ = std::make_unique<AssembledMatrix>(form_, bcs_, Supports(form_.compiled.spaces[1], bcs_),
                                                   assembly_, std::move(null_space));
  }
  return *assembled_;
}

AssembledMatrix& MethodChain::stand_in() {
  if (stand_in_) return *stand_in_;
  if (original_)
    return *(stand_in_ = std::make_unique<TransposedMatrix>(*preconditioner_, original_->stand_in()));
  // A matrix that comes without its conditions knows which dofs they fixed.
  if (form_.matrix) stored().fixed_values();
  const Supports supports = form_.matrix ? Supports(stored().conditioned(), stored().supports().slip)
                                         : Supports(form_.compiled.spaces[1], bcs_);
  return *(stand_in_ = std::make_unique<AssembledMatrix>(
               *preconditioner_, bcs_, supports, assembly_,
               null_space_.copied_to(place_of(preconditioner_->compiled, assembly_), false)));
}

void MethodChain::choose_system() {
  if (!candidate().matrix_free || always_stores_) {
    system_ = &stored();
  } else {
    if (!bcs_.empty() && form_.compiled.spaces[0] != form_.compiled.spaces[1])
      throw FormError(
          "a system with Dirichlet conditions needs its test and trial functions in the same space.");
    if (!matrix_free_) {
      const Operator product(form_.derived->as_operator(), bcs_, assembly_);
      matrix_free_.emplace(form_, product, bcs_, Supports(form_.compiled.spaces[1], bcs_),
                           null_space_.copied_to(place_of(product.forms().action, assembly_)));
    }
    system_ = &*matrix_free_;
  }
  system_->set_stand_in(candidate().stands_in ? &stand_in() : nullptr);
  gauge_.follow(*system_);
}

void MethodChain::update() {
  if (original_ && system_->stored()) original_->stored().update();
  if (original_ && system_->stand_in()) original_->stand_in().update();
  system_->update();
}

int MethodChain::assemblies() const {
  return (assembled_ ? assembled_->times_assembled() : 0) +
         (matrix_free_ ? matrix_free_->times_assembled() : 0);
}

Preconditioning MethodChain::precondition() {
  findings_ = {};
  const Recipe recipe{library_, options(), candidate().variant, !never_stores_, findings_};
  const SystemMatrix& source = system_->preconditioned();
  switch (candidate().kind) {
    case Candidate::Kind::stored:
      return precondition_stored(system_->stand_in() ? *stand_in_ : *assembled_, recipe);
    case Candidate::Kind::in_degree:
      if (!source.stored()) return precondition_in_degree(*matrix_free_, recipe);
      return precondition_form({source.form(), source.derived()}, source.supports(),
                               source.null_space().copied_to(source.place(), false), source, recipe);
    case Candidate::Kind::blocks:
      return precondition_blocks(source, policy_.constraints, options().text("ksp_type") == "minres", recipe);
    case Candidate::Kind::factorised: {
      auto level = std::make_unique<LibraryLevel>(
          library_.make(*stand_in_, OptionSet({}).over(library_.direct(source.symmetric()).front())));
      findings_.stages["preconditioner"] = side_of(level->memory());
      return level;
    }
    case Candidate::Kind::diagonal: return make_jacobi(copy_of(matrix_free_->diagonal()));
    default: return std::make_unique<NoPreconditioner>();
  }
}

std::shared_ptr<Method> MethodChain::make_method() {
  const Candidate::Kind kind = candidate().kind;
  const Precondition ours =
      kind > Candidate::Kind::cellwise ? Precondition([this] { return precondition(); }) : nullptr;
  if (viewed_) {
    std::shared_ptr<Method> method =
        library_.make_viewed(*system_, options(), ours, view_, view_position_ == position_);
    view_position_ = position_;
    return method;
  }
  if (ours) return library_.make_over(*system_, options(), ours);
  if (kind == Candidate::Kind::cellwise) return make_cellwise(*assembled_);
  if (system_->stand_in()) return library_.make_beside(*system_, options());
  if (original_ && is_direct() && original_->is_direct() && original_->position_ == position_)
    return std::make_shared<Transposing>(*original_);
  return library_.make(*assembled_, options());
}

Method& MethodChain::current() {
  const int allocation = system_->allocations() + system_->preconditioned().allocations();
  if (std::exchange(allocation_, allocation) != allocation) discard();
  const Ranks& ranks = system_->place().ranks;
  if (!method_) {
    // Destroying a method is collective, and a rank may be letting go of it alone, on its way out with an
    // error.
    ranks.release_unused();
    findings_ = {};
    method_ = make_method();
    ranks.keep(method_);
    failures_[position_].clear();
  }
  if (!system_->null_space().approximate() || method_->keeps_out_of_null_space()) return *method_;
  // The springs are then not slack, and a few iterations make up for them.
  if (!outer_method_)
    outer_method_ = make_own_krylov(
        *system_, OptionSet({}).over({{"ksp_type", "gmres"}, {"ksp_rtol", "1e-10"}, {"ksp_max_it", "50"}}),
        [inner = method_] { return std::make_unique<LibraryLevel>(inner); });
  return *outer_method_;
}

void MethodChain::discard() {
  outer_method_.reset();
  method_.reset();
}

LibraryView& MethodChain::view(bool nonlinear) {
  if (view_) return *view_;
  if (!library_.make_viewed)
    throw BackendError(
        "this solver uses Eigen, and so has no KSP or SNES. Solve with PETSc: leave "
        "WEAKFORM_SOLVER unset, in a build that has it.");
  if (method_) view_ = method_->view(nonlinear);
  view_position_ = position_;
  viewed_ = true;
  always_stores_ = !never_stores_;
  if (!view_ || candidate().kind != Candidate::Kind::library) discard();
  if (candidate().kind == Candidate::Kind::cellwise) ++position_;
  choose_system();
  while (true) {
    try {
      system_->fixed_values();
      update();
      current();
      break;
    } catch (const LinearFailure& failure) {
      if (!advance(failure)) throw give_up(failure.what(), "");
    }
  }
  view_ = method_->view(nonlinear);
  system_->place().ranks.keep(view_);
  return *view_;
}

void MethodChain::follow_view() {
  PetscOptions changes = view_ ? view_->changes() : PetscOptions();
  if (changes.empty()) return;
  for (OptionSet& options : options_) options = options.with(changes);
  // A method that the user has named is the only one.
  const bool is_named = changes.erase("ksp_type") + changes.erase("pc_type") > 0;
  given_ = given_.with(changes);
  if (!is_named) return;
  policy_ = {policy_.finding, {candidate()}, true, policy_.constraints};
  policy_.candidates[0].description = "the method that was set in its KSP";
  options_ = {options()};
  failures_ = {""};
  position_ = view_position_ = 0;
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
    if (failure.cause() == Cause::waves && next.kind > Candidate::Kind::cellwise &&
        next.kind < Candidate::Kind::factorised)
      return true;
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
