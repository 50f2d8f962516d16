// A bilinear integrand as factors that are stored once, and an action that reads them.
#pragma once

#include <weakform/compiler/passes/factorise.hpp>

namespace weakform {

/// What is stored for a cell or a facet, in this order. Factors that are equal or opposite appear once.
struct StoredFactors {
  /// They are constant on it.
  std::vector<Scalar> constant;
  /// Their basis functions are, so their means will do.
  std::vector<Scalar> means;
  /// The rest, for one quadrature point after another.
  std::vector<Scalar> varying;
};

struct StoredAction {
  StoredFactors factors;
  /// They have no trial function. Each term of their factors is a stored one times a terminal of the operand.
  std::vector<Monomial> monomials;
};

/// Expects monomials that are pulled back, with merged factors. `operand` replaces their trial function.
StoredAction store_factors(const std::vector<Monomial>& monomials, const SymbolPtr& operand);

}  // namespace weakform
