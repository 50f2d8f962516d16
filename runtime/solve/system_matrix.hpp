#pragma once

#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/solve/form_inputs.hpp>
#include <weakform/runtime/solve/null_space.hpp>
#include <weakform/runtime/solve/scratch.hpp>
#include <weakform/runtime/solve/solve.hpp>
#include <weakform/runtime/solve/supports.hpp>

namespace weakform::solver {

class AssembledMatrix;

/// The matrix of a linear problem or of a Newton step, brought up to date only when what it depends on has
/// changed. It need not be stored.
///
/// Fixed dofs have the rows and columns of the identity, and so do the normals of nodes that slip, up to a
/// factor. Solvers see zeros there in every right-hand side, so that the units of boundary values never enter
/// a tolerance.
class SystemMatrix : public LinearOperator {
 public:
  void update();
  /// Grows whenever the values change, which `pin` does without assembling.
  [[nodiscard]] int assemblies() const { return assemblies_; }
  [[nodiscard]] int times_assembled() const { return times_assembled_; }
  /// Grows whenever the pattern may have.
  [[nodiscard]] int allocations() const { return allocations_; }

  [[nodiscard]] const CompiledForm& form() const { return form_; }
  /// Null if the form was compiled ahead of time.
  [[nodiscard]] const std::shared_ptr<const DerivedForms>& derived() const { return derived_; }
  [[nodiscard]] virtual bool stored() const = 0;
  [[nodiscard]] const FunctionSpace& space() const { return form_.spaces[1]; }
  [[nodiscard]] bool symmetric() const { return form_.symmetric; }
  [[nodiscard]] const AssemblyOptions& assembly() const { return assembly_; }
  [[nodiscard]] const Place& place() const { return null_space_.place(); }
  [[nodiscard]] const NullSpace& null_space() const { return null_space_; }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }
  /// The largest magnitude in each row, or an estimate of it. None is zero.
  [[nodiscard]] In row_sizes() const { return row_sizes_; }

  /// The matrix from which preconditioners are to be made in place of this one, or null. It is updated along.
  [[nodiscard]] const AssembledMatrix* stand_in() const { return stand_in_; }
  void set_stand_in(AssembledMatrix* matrix) { stand_in_ = matrix; }
  /// That one, or else itself.
  [[nodiscard]] const SystemMatrix& preconditioned() const;

  [[nodiscard]] bool has_conditions() const { return !bcs_.empty(); }
  /// With the dofs that are pinned.
  [[nodiscard]] const Supports& supports() const { return supports_; }
  [[nodiscard]] const Positions& fixed() const { return supports_.fixed; }
  [[nodiscard]] const SlipProjection& slip() const { return slip_; }
  /// Those of `fixed` that the conditions fix.
  [[nodiscard]] const Positions& conditioned() const { return conditioned_; }
  /// What the conditions ask now, as weakform::fixed_values lists it. It goes to a device only if it has
  /// changed.
  In fixed_values();
  [[nodiscard]] In last_fixed_values() const { return *fixed_values_; }
  /// Gives a vector such a list of values, and takes one from it.
  void impose(In values, Out x) const;
  void read_imposed(In x, Out values) const;
  /// Leaves only what is free to move.
  void clear_fixed(Out x) const;
  /// The same, but that pinned dofs count as free.
  void clear_conditioned(Out x) const;
  /// Subtracts from the free rows of `b` what these values of the fixed dofs contribute to them.
  virtual void lift(In values, Vector& b) const = 0;

  /// From the next `update` on, a stored matrix fixes these dofs too, which ascend, and has these springs.
  /// Collective.
  void pin(std::vector<Index> dofs, std::shared_ptr<const Values> springs = {});

  /// Makes `multiply` faster until the values change, at the cost of some products.
  virtual void prepare_to_iterate() const {}
  /// r = b - A x, without the springs of the null space, which `multiply` includes.
  void residual(In b, In x, Out r) const;
  /// The largest entry of a residual over the size of its row, so that no equation's scale hides another's.
  [[nodiscard]] double scaled_norm(In r) const { return largest(r, row_sizes_); }

 protected:
  enum class Side : unsigned char { right, left };
  /// Each includes those before it.
  enum class Change : unsigned char { pins, values, pattern };

  SystemMatrix(BilinearForm a, Conditions bcs, Supports supports, const AssemblyOptions& assembly,
               NullSpace null_space);

  [[nodiscard]] virtual FormInputs present_inputs() const { return FormInputs::of(form_); }
  /// Conditions grow with their tags, and normals turn with the mesh.
  virtual void follow_conditions();
  [[nodiscard]] virtual std::vector<double> present_fixed_values() const;
  /// Takes in the present inputs, and sets the size of each row.
  virtual void assemble(Change change, Out row_sizes) = 0;
  /// Whether A n, or on the left n A, is zero up to rounding.
  [[nodiscard]] virtual bool annihilates(In n, Side side) const = 0;
  /// Adds the springs of the null space to the diagonal.
  virtual void hold(NullSpace& null_space) = 0;

  [[nodiscard]] const Conditions& conditions() const { return bcs_; }
  /// In place of the conditions' own.
  void set_supports(Supports supports);
  void set_null_space(NullSpace null_space) { null_space_ = std::move(null_space); }
  [[nodiscard]] bool was_pinned() const { return pins_.has_value(); }

 private:
  void merge_pins();
  void check_row_sizes();
  void check_null_space();
  /// Whether only the walls keep this from being a null vector, and nearly follow it.
  [[nodiscard]] bool annihilates_between_walls(In n) const;

  CompiledForm form_;
  std::shared_ptr<const DerivedForms> derived_;
  Conditions bcs_;
  AssemblyOptions assembly_;
  NullSpace null_space_;
  Supports supports_;
  Positions conditioned_;
  SlipProjection slip_;
  /// Where the slip's values are in a list of fixed values.
  Positions slip_values_at_;
  /// The versions of the tags and of the points for which the supports were found.
  std::array<std::uint64_t, 2> supported_at_;
  std::optional<std::vector<Index>> pins_;
  bool pins_changed_ = false;
  AssembledMatrix* stand_in_ = nullptr;
  Values row_sizes_;
  Scratch scratch_{space(), place()};
  std::optional<Values> fixed_values_;
  std::optional<FormInputs> assembled_from_;
  int assemblies_ = 0, times_assembled_ = 0, allocations_ = 0;
};

/// Refuses a matrix, load and unknown that do not belong together.
void require_matching(const CompiledForm& a, const CompiledForm& load, const Function& u);

}  // namespace weakform::solver
