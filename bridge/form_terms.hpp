#pragma once

#include <weakform/compiler/passes/group.hpp>
#include <weakform/runtime/solve/problem.hpp>

namespace weakform {

/// Whether the integrand can be sampled only by the rule that it has.
bool keeps_its_rule(const IntegralGroup& group);

/// A bilinear form as a sum of coefficients times one derivative of one component of each argument.
class TermTable {
 public:
  explicit TermTable(const Form& a);

  [[nodiscard]] FormTerms terms(int test_field, int trial_field) const;
  /// See DerivedForms::cell_integrals. `test` has a component for each of CellIntegrals.
  [[nodiscard]] Form cell_integrals(int field, std::optional<int> constraint, const Expr& test) const;

 private:
  /// One argument of a term.
  struct Factor {
    int field;
    /// Within the field's value.
    int component;
    Derivative derivative;
    bool imaginary;

    [[nodiscard]] int order() const { return derivative[0] + derivative[1] + derivative[2]; }
    bool operator==(const Factor&) const = default;
  };
  struct Entry {
    Factor test, trial;
    Scalar coefficient;
  };
  struct Part {
    Measure measure;
    std::vector<Entry> entries;
  };

  std::vector<Part> parts_;
  int gdim_;
  bool spans_meshes_;
};

}  // namespace weakform
