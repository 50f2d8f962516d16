// The factors of a product, and what they tell of how it vanishes.
#pragma once

#include <weakform/compiler/language/scalar.hpp>

namespace weakform {

/// Only so many levels of a product are taken apart, which bounds the cost of looking.
inline constexpr int levels_of_factors = 3;

/// The first factor that `wanted` accepts, or null. A quotient has the factors of its numerator.
template <class Wanted>
const Scalar* find_factor(const Scalar& s, const Wanted& wanted, int levels = levels_of_factors) {
  if (wanted(s)) return &s;
  if (levels == 0 || (s.op() != Op::multiply && s.op() != Op::divide)) return nullptr;
  const Scalar* found = find_factor(s[0], wanted, levels - 1);
  return found || s.op() == Op::divide ? found : find_factor(s[1], wanted, levels - 1);
}

bool has_factor(const Scalar& s, const Scalar& factor, int levels = levels_of_factors);

/// Expects it to have the factor, and takes that out once.
Scalar without_factor(const Scalar& s, const Scalar& factor, int levels = levels_of_factors);

/// Whether it is made of squares and absolute values by sums, products, roots and scaling, as a length is.
/// It then has a minimum wherever it is zero.
bool is_magnitude(const Scalar& s);

}  // namespace weakform
