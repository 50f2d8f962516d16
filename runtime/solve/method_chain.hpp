#pragma once

#include <weakform/runtime/solve/gauge.hpp>
#include <weakform/runtime/solve/policy.hpp>

namespace weakform::solver {

/// Takes a problem through the methods of its Policy, with the matrix stored or not as each needs. Once one
/// has failed, later solves start with the next.
class MethodChain {
 public:
  /// `krylov_tolerance` is the default of ksp_rtol for a method that we choose.
  MethodChain(const LinearProblem& problem, const Function& u, const Conditions& bcs,
              const SolverOptions& options, double krylov_tolerance);
  MethodChain(const MethodChain&) = delete;
  MethodChain& operator=(const MethodChain&) = delete;

  /// That of the current method. After `advance` it may be another, which needs an `update`.
  [[nodiscard]] SystemMatrix& system() const { return *system_; }
  /// The same for a problem with bounds, whose matrix is always stored.
  [[nodiscard]] AssembledMatrix& stored_system() const { return *assembled_; }
  /// Brings the system up to date, and first the one of which it is the transpose.
  void update();
  /// The chain for the transposed matrix, which is this one if that is symmetric. A factorisation serves
  /// both.
  MethodChain& transposed();
  Gauge& gauge() { return gauge_; }
  /// Of all the systems.
  [[nodiscard]] int assemblies() const;

  /// Made when first asked for, after the matrix has been assembled.
  Method& current();
  /// Those of the current method.
  [[nodiscard]] const OptionSet& options() const { return options_[position_]; }
  [[nodiscard]] bool is_direct() const { return options().text("ksp_type") == "preonly"; }
  /// Whether it iterates with a preconditioner that was derived from the form.
  [[nodiscard]] bool is_derived() const {
    return !policy_.chosen && candidate().kind > Candidate::Kind::cellwise;
  }
  /// Whether its preconditioner is about as good for smooth errors as for rough ones.
  [[nodiscard]] bool is_multilevel() const {
    const Candidate::Kind kind = candidate().kind;
    return kind >= Candidate::Kind::stored && kind <= Candidate::Kind::blocks &&
           candidate().variant != Recipe::Variant::incomplete;
  }
  /// Whether the user has said at what residual a Krylov method is to stop.
  [[nodiscard]] bool has_tolerance() const { return given_.has("ksp_rtol") || given_.has("ksp_atol"); }
  /// Where the last solve ran.
  [[nodiscard]] Stages stages() const;
  [[nodiscard]] std::string explain() const;

  /// From now on PETSc's objects run every method, on the stored matrix unless that is ruled out.
  LibraryView& view(bool nonlinear);
  /// Takes what the user has set there as options.
  void follow_view();

  /// Moves on to the next method, if there is one.
  bool advance(const LinearFailure& failure);
  /// Drops the current method's state, which after a failure is not fit for another solve.
  void discard();

  /// Refuses options that a successful solve has not read.
  void require_options_read() const;
  /// The error for a solve that failed for this reason. A misspelt option may be the cause, so it names
  /// those, and the advice is left out if memory was. The next solve starts with the first method again,
  /// since a problem without a solution says nothing against that.
  [[nodiscard]] ConvergenceError give_up(std::string_view reason, std::string_view advice);

 private:
  class Transposing;
  /// That of the transpose.
  explicit MethodChain(MethodChain* original);

  [[nodiscard]] const Candidate& candidate() const { return policy_.candidates[position_]; }
  void list_options();
  void choose_system();
  AssembledMatrix& stored();
  AssembledMatrix& stand_in();
  [[nodiscard]] Place place_for(const CompiledForm& form) const;
  [[nodiscard]] std::shared_ptr<Method> make_method();
  [[nodiscard]] Preconditioning precondition();

  BilinearForm form_;
  std::optional<BilinearForm> preconditioner_;
  std::optional<Vector> load_;
  std::function<CompiledForm()> any_form_;
  Conditions bcs_;
  AssemblyOptions assembly_;
  bool never_stores_, always_stores_;
  double krylov_tolerance_;
  const Library& library_;
  OptionSet given_;
  Policy policy_;
  std::vector<OptionSet> options_;
  NullSpace null_space_;
  Gauge gauge_;

  MethodChain* original_ = nullptr;
  std::unique_ptr<AssembledMatrix> assembled_, stand_in_;
  std::optional<MatrixFree> matrix_free_;
  SystemMatrix* system_ = nullptr;

  std::size_t position_ = 0;
  /// Why each candidate was given up, and the message of a factorisation that did not fit.
  std::vector<std::string> failures_;
  std::string no_room_;
  /// Why PETSc left the GPU, if it has.
  std::string left_device_;
  Findings findings_;
  bool viewed_ = false;
  std::shared_ptr<LibraryView> view_;
  /// The candidate whose options the view's objects have.
  std::size_t view_position_ = 0;
  /// The second is null, or iterates around the first.
  std::shared_ptr<Method> method_, outer_method_;
  int allocation_ = 0;
  std::unique_ptr<MethodChain> transposed_;
};

}  // namespace weakform::solver
