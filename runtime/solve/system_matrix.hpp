#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/solve/null_space.hpp>
#include <weakform/runtime/solve/scratch.hpp>
#include <weakform/runtime/solve/solve.hpp>

namespace weakform::solver {

/// The matrix of a linear problem or of a Newton step, brought up to date only when what it depends on has
/// changed. It need not be stored.
///
/// Fixed dofs have the rows and columns of the identity. Solvers see zeros there in every right-hand side, so
/// that the units of boundary values never enter a tolerance.
class SystemMatrix : public LinearOperator {
 public:
  void update();
  /// Grows whenever the values change.
  [[nodiscard]] int assemblies() const { return assemblies_; }
  /// Grows whenever the pattern may have.
  [[nodiscard]] int allocations() const { return allocations_; }

  [[nodiscard]] const CompiledForm& form() const { return form_; }
  /// Null if the form was compiled ahead of time.
  [[nodiscard]] const DerivedForms* derived() const { return derived_.get(); }
  [[nodiscard]] virtual bool stored() const = 0;
  [[nodiscard]] const FunctionSpace& space() const { return form_.spaces[1]; }
  [[nodiscard]] bool symmetric() const { return form_.symmetric; }
  [[nodiscard]] const AssemblyOptions& assembly() const { return assembly_; }
  [[nodiscard]] const Place& place() const { return null_space_.place(); }
  [[nodiscard]] const NullSpace& null_space() const { return null_space_; }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }
  /// The largest magnitude in each row, or an estimate of it. None is zero.
  [[nodiscard]] In row_sizes() const { return row_sizes_; }

  [[nodiscard]] bool has_conditions() const { return !bcs_.empty(); }
  [[nodiscard]] const Positions& fixed() const { return fixed_; }
  /// What the conditions ask of `fixed` now. It goes to a device only if it has changed.
  In fixed_values();
  [[nodiscard]] In last_fixed_values() const { return *fixed_values_; }
  void clear_fixed(Out x) const { scatter(0.0, fixed_, x); }
  /// Subtracts from the free rows of `b` what these values of the fixed dofs contribute to them.
  virtual void lift(In values, Vector& b) const = 0;

  /// Makes `multiply` faster until the values change, at the cost of some products.
  virtual void prepare_to_iterate() const {}
  /// r = b - A x, without the springs of the null space, which `multiply` includes.
  void residual(In b, In x, Out r) const;
  /// The largest entry of a residual over the size of its row, so that no equation's scale hides another's.
  [[nodiscard]] double scaled_norm(In r) const { return largest(r, row_sizes_); }

 protected:
  enum class Side : unsigned char { right, left };

  SystemMatrix(BilinearForm a, Conditions bcs, const Positions& fixed, const AssemblyOptions& assembly,
               NullSpace null_space);

  /// Takes in the present inputs, and sets the size of each row.
  virtual void assemble(bool new_pattern, Out row_sizes) = 0;
  /// Whether A n, or on the left n A, is zero up to rounding.
  [[nodiscard]] virtual bool annihilates(In n, Side side) const = 0;
  /// Adds the springs of the null space to the diagonal.
  virtual void hold(NullSpace& null_space) = 0;

  [[nodiscard]] const Conditions& conditions() const { return bcs_; }

 private:
  /// Equal at two times only if assembly would give the same matrix.
  struct Inputs {
    std::uint64_t tags = 0;
    std::vector<std::uint64_t> arrays;
    std::vector<double> constants;

    bool operator==(const Inputs&) const = default;
  };
  [[nodiscard]] Inputs present_inputs() const;
  /// Conditions grow with their tags.
  void follow_tags();
  void check_row_sizes();
  void check_null_space();

  CompiledForm form_;
  std::shared_ptr<const DerivedForms> derived_;
  Conditions bcs_;
  Positions fixed_;
  std::uint64_t fixed_at_ = form_.mesh.tags_version();
  AssemblyOptions assembly_;
  NullSpace null_space_;
  Values row_sizes_;
  Scratch scratch_{space(), place()};
  std::optional<Values> fixed_values_;
  std::optional<Inputs> assembled_from_;
  int assemblies_ = 0;
  int allocations_ = 0;
};

/// Refuses a matrix, load and unknown that do not belong together.
void require_matching(const CompiledForm& a, const CompiledForm& load, const Function& u);

}  // namespace weakform::solver
