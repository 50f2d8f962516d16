#pragma once

#include <source_location>

#include <weakform/compiler/language/expr.hpp>
#include <weakform/core/tag.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// Where the user wrote something.
struct SourceLine {
  std::string file;
  int line = 0;
  /// What stands there, if it is known.
  std::string text = {};
};

/// A rule of this degree already has over 100,000 points in three dimensions.
inline constexpr int highest_quadrature_degree = 100;

/// Where to integrate, and how exactly.
struct Measure {
  Entity entity;
  /// Their union; empty for everywhere.
  std::vector<Tag> tags = {};
  /// Without one, the compiler chooses, and no higher than `highest_degree`.
  std::optional<int> quadrature_degree = {};
  std::optional<Domain> domain = {};
  Scheme rules = {};
  std::optional<int> highest_degree = {};
  /// For a sum over points in place of an integral: their coordinates, or nothing for the mesh's vertices.
  std::shared_ptr<const std::optional<std::vector<double>>> points = {};
  /// The submeshes that the integrand was written on, each with a side that it named. The integral is over
  /// where all are, whatever is derived from it.
  std::vector<std::pair<Domain, Side>> within = {};

  Measure operator()(const Tag& tag) const { return (*this)(std::vector{tag}); }
  Measure operator()(std::initializer_list<Tag> tags) const { return (*this)(std::vector<Tag>(tags)); }
  Measure operator()(std::vector<Tag> tags) const;
  [[nodiscard]] Measure degree(int degree) const;
  [[nodiscard]] Measure on(const Domain& domain) const;
  [[nodiscard]] Measure scheme(Scheme scheme) const;
  [[nodiscard]] Measure scheme(std::string_view name) const { return scheme(Scheme(name)); }
  /// The same for measures that differ at most in their degrees.
  [[nodiscard]] std::string key() const;
};

inline const Measure dx{Entity::cell};
inline const Measure ds{Entity::exterior_facet};
inline const Measure dS{Entity::interior_facet};
/// The sum over some points, with gdim coordinates each, or else over the mesh's vertices.
Measure dP(std::vector<double> points);
Measure dP();

struct Integral {
  Scalar integrand;
  Measure measure;
  SourceLine source;
};

/// A sum of integrals: an immutable value. Whether it is linear in its arguments is checked when it is
/// compiled, since `lhs`, `rhs` and `action` take forms that are not.
class Form {
 public:
  /// No integrals: a sum can start from it.
  Form() : Form({}, {}) {}
  Form(std::vector<Integral> integrals, Context context);

  [[nodiscard]] const std::vector<Integral>& integrals() const;
  [[nodiscard]] const Context& context() const;
  /// That of its test function, if it has one. A FormError for the form of no integrals.
  [[nodiscard]] const Domain& domain() const;

  /// The test function and then the trial function, as far as it has them.
  [[nodiscard]] std::vector<SymbolPtr> arguments() const;
  [[nodiscard]] int rank() const { return static_cast<int>(arguments().size()); }
  /// Its coefficients or its constants, in the order in which they appear.
  [[nodiscard]] std::vector<SymbolPtr> symbols(Kind kind) const;

  /// Where whoever compiles this form keeps the result.
  [[nodiscard]] std::any& memo() const;

  friend Form operator+(const Form& a, const Form& b);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// `integrand * measure`, for a front end that knows the source line.
Form integrate(const Expr& integrand, const Measure& measure, SourceLine source);

/// A measure, with the line of C++ on which it is used.
struct MeasureHere {
  MeasureHere(Measure measure, std::source_location where = std::source_location::current())
      : measure(std::move(measure)), source{where.file_name(), static_cast<int>(where.line())} {}

  Measure measure;
  SourceLine source;
};

inline Form operator*(const Expr& integrand, const MeasureHere& m) {
  return integrate(integrand, m.measure, m.source);
}

Form operator+(const Form& a, const Form& b);
Form operator-(const Form& a, const Form& b);
Form operator-(const Form& a);
inline Form& operator+=(Form& a, const Form& b) { return a = a + b; }
inline Form& operator-=(Form& a, const Form& b) { return a = a - b; }
/// By a number or a constant.
Form operator*(const Expr& factor, const Form& form);

/// `a == L`, or `F == 0`, whose right side has no integrals.
struct Equation {
  Form left, right;
};

inline Equation operator==(const Form& left, const Form& right) { return {left, right}; }
Equation operator==(const Form& left, double zero);

std::string to_string(const Form& form);

}  // namespace weakform
