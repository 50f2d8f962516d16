#pragma once

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

/// Puts abstract stand-ins in the place of a mesh, its functions, its constants and the numbers that are
/// data, numbered as they are met. Expressions that differ only in those then become the very same nodes, and
/// keep no data alive.
class Anonymiser {
 public:
  /// `change`, if given, makes the element of a coefficient's stand-in from the coefficient's own.
  explicit Anonymiser(const Domain& domain, Element (*change)(const Element&) = nullptr);
  Anonymiser(const Anonymiser&) = delete;
  Anonymiser& operator=(const Anonymiser&) = delete;

  Scalar operator()(const Scalar& scalar) { return without_number(rewrite_(scalar)); }
  SymbolPtr operator()(const SymbolPtr& symbol);
  [[nodiscard]] const Domain& domain() const { return domain_; }

  /// The coefficient or constant that this stands in for.
  [[nodiscard]] const Symbol& original(const SymbolPtr& stand_in) const { return *originals_.at(stand_in); }

  /// One for each place in which a number stood, so that two that are equal by chance change nothing.
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  /// Its component then says for which.
  [[nodiscard]] bool stands_for_number(const Terminal& terminal) const { return terminal.symbol == number_; }

  /// An abstract constant, which is the same for the same name and shape.
  [[nodiscard]] SymbolPtr new_constant(const std::string& name, const Shape& shape,
                                       bool complex = false) const;

 private:
  Scalar without_number(const Scalar& scalar);

  Domain domain_;
  Element (*change_)(const Element&);
  std::unordered_map<SymbolPtr, SymbolPtr> stand_ins_, originals_;
  int coefficients_ = 0, constants_ = 0;
  SymbolPtr number_;
  std::vector<double> numbers_;
  Rewriter rewrite_;
};

}  // namespace weakform
