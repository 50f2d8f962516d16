// What a solver is given: compiled forms, and what the compiler can tell of them and derive from them.
#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>
#include <weakform/runtime/linalg/matrix.hpp>
#include <weakform/runtime/linalg/vector.hpp>

namespace weakform {

/// The kinds of term in which a bilinear form joins a test field to a trial field.
struct FormTerms {
  bool any = false;
  /// In cells, by how many of the two arguments are differentiated.
  bool of_order_zero = false, of_order_one = false, of_order_two = false;
  /// Whether one of order two joins different components, as in elasticity.
  bool across_components = false;
  bool on_interior_facets = false;
};

/// The coefficients of a field's equation, as DerivedForms::cell_integrals lists them for each cell.
struct CellIntegrals {
  double volume;
  /// Of the terms of order zero and two. Where they are tensors, these are the means of their diagonals.
  double reaction, diffusion;
  /// Of `q div u` and of `p div v`, where p and q are those of a constraint.
  double constraint, multiplier;

  static constexpr int count = 5;
};

class DerivedForms;

struct BilinearForm {
  CompiledForm compiled;
  /// Null if it was compiled ahead of time.
  std::shared_ptr<const DerivedForms> derived = {};
  /// If there is one, it is read in place of assembling the form.
  std::optional<Matrix> matrix = {};
};

/// A bilinear form of any kind: compiled, from a form file, or in a program that has the compiler, as
/// written.
struct AnyBilinearForm : BilinearForm {
  AnyBilinearForm(BilinearForm form) : BilinearForm(std::move(form)) {}
  template <class Written>
    requires std::convertible_to<const Written&, CompiledForm>
  AnyBilinearForm(const Written& form) : BilinearForm{.compiled = form} {}
  template <class Written>
    requires requires(const Written& form) { form.arguments(); }
  AnyBilinearForm(const Written& form) : BilinearForm(compile_bilinear(form)) {}
};

/// The forms from which preconditioners are made. Fields are numbered as in Element::fields.
class DerivedForms {
 public:
  virtual ~DerivedForms() = default;

  [[nodiscard]] virtual FormTerms terms(int test_field, int trial_field) const = 0;
  [[nodiscard]] virtual CompiledOperator as_operator() const = 0;
  /// The form whose matrix is the transpose.
  [[nodiscard]] virtual BilinearForm transposed() const = 0;
  /// The terms that join a field to itself, with both arguments in another space of its shape.
  [[nodiscard]] virtual BilinearForm block(int field, const FunctionSpace& space) const = 0;
  /// A linear form on DG0 whose vector holds CellIntegrals.
  [[nodiscard]] virtual CompiledForm cell_integrals(int field, std::optional<int> constraint) const = 0;
  /// The inner product that is natural to a space, with `weights[0]` on the values and `weights[1]` on the
  /// gradient, curl or divergence, if it has a second. The block of `plus_field` is added.
  [[nodiscard]] virtual BilinearForm model(const FunctionSpace& space, const Function& weights,
                                           std::optional<int> plus_field) const = 0;
};

/// a == L.
struct LinearProblem {
  CompiledForm a, L;
  /// From `a`. Forms that were compiled ahead of time have neither of these.
  std::shared_ptr<const DerivedForms> derived = {};
  /// L with finer quadrature rules.
  std::function<CompiledForm()> finer_load = {};
  /// These are read at each solve, in place of assembling `a` or `L`. A vector is lifted, unless it comes
  /// with a matrix and no conditions.
  std::optional<Matrix> matrix = {};
  std::optional<Vector> load = {};
  /// Any form on the mesh. Work on a device needs a compiled module, which a matrix may not have.
  std::function<CompiledForm()> any_form = {};
};

inline LinearProblem operator==(const CompiledForm& a, const CompiledForm& L) { return {a, L}; }
inline LinearProblem operator==(const CompiledForm& a, const Vector& b) {
  return {.a = a, .L = {b.space().mesh(), {b.space()}, {}}, .load = b};
}
/// Collective. For the pair that `assemble_system` gives.
LinearProblem operator==(const Matrix& A, const Vector& b);

/// F == 0, with the derivative of F.
struct NonlinearProblem {
  CompiledForm F, J;
  /// From J.
  std::shared_ptr<const DerivedForms> derived = {};
};

}  // namespace weakform
