// What the scalars of the loop IR read: entries of arrays, at subscripts in the variables of its loops.
#pragma once

#include <variant>

#include <weakform/compiler/language/traverse.hpp>

namespace weakform::ir {

/// A whole number that a loop counts, or that tells a kernel where it is.
struct Variable {
  enum class Role : std::uint8_t {
    test_function,
    trial_function,
    point,
    /// In an array that sum factorisation passes through.
    place,
    // The members of kernel::Position.
    facet,
    other_facet,
    symmetry,
    pass
  };

  Role role;
  /// Set if it counts along one axis of a grid.
  std::optional<int> axis = {};

  [[nodiscard]] constexpr Variable along(int one_axis) const { return {role, one_axis}; }
  friend auto operator<=>(const Variable&, const Variable&) = default;
};

inline constexpr Variable i{Variable::Role::test_function}, j{Variable::Role::trial_function},
    q{Variable::Role::point}, n{Variable::Role::place}, facet{Variable::Role::facet},
    other_facet{Variable::Role::other_facet}, symmetry{Variable::Role::symmetry}, pass{Variable::Role::pass};

/// An entry of a table of whole numbers.
struct Lookup {
  std::string table;
  std::vector<std::variant<int, Variable>> at;

  friend auto operator<=>(const Lookup&, const Lookup&) = default;
};

/// A sum of multiples, and a number.
struct Subscript {
  struct Term {
    int multiple;
    std::variant<Variable, Lookup> of;

    friend auto operator<=>(const Term&, const Term&) = default;
  };

  Subscript(int number = 0) : offset(number) {}
  Subscript(Variable variable) : terms{{1, variable}} {}
  Subscript(Lookup lookup) : terms{{1, std::move(lookup)}} {}

  std::vector<Term> terms;
  int offset = 0;

  friend auto operator<=>(const Subscript&, const Subscript&) = default;
};

using Subscripts = std::vector<Subscript>;

Subscript operator+(Subscript a, const Subscript& b);
Subscript operator*(int multiple, Subscript a);

enum class Storage : std::uint8_t {
  local,
  /// Members of a kernel's Dofs and of its Factors.
  dofs,
  factors,
  /// A kernel's one array of stored factors.
  stored,
  // These two are the same for all cells.
  table,
  constants
};

/// A value, an array, or a part of one.
struct Reference {
  Storage storage;
  std::string name = {};
  Subscripts subscripts = {};

  Reference operator[](const Subscript& subscript) const;
  friend auto operator<=>(const Reference&, const Reference&) = default;
};

inline Reference local(std::string name) { return {Storage::local, std::move(name)}; }

/// A function's value at a point, from rows of `size` numbers.
struct Dot {
  Reference basis, dofs;
  int size;

  friend auto operator<=>(const Dot&, const Dot&) = default;
};

using Read = std::variant<Reference, Dot>;

/// The terminal that stands for it. Those of equal reads are equal.
Scalar read(const Read& what);
const Read& what_is_read(const Terminal& terminal);

bool depends_on(const Terminal& terminal, Variable variable);
/// Expects no lookup to depend on the variable.
Scalar substitute(const Scalar& value, Variable variable, const Subscript& replacement);

}  // namespace weakform::ir
