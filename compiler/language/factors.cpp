#include <weakform/compiler/language/factors.hpp>

#include <algorithm>

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {
namespace {

bool is_scaling(const Scalar& s) {
  return s.is_number() ? s.value() > 0 : s.terminal() && s.terminal()->symbol->kind == Kind::constant;
}

void list_factors(const Scalar& s, int levels, std::vector<Scalar>& factors) {
  if (levels == 0 || (s.op() != Op::multiply && s.op() != Op::divide)) return factors.push_back(s);
  list_factors(s[0], levels - 1, factors);
  if (s.op() == Op::multiply) list_factors(s[1], levels - 1, factors);
}

/// What must be magnitudes for `s` to be one. Nothing if it cannot be.
std::optional<std::vector<Scalar>> parts_of_magnitude(const Scalar& s) {
  std::vector<Scalar> parts;
  if (s.op() == Op::abs) return parts;
  if (s.op() == Op::add || s.op() == Op::sqrt || s.op() == Op::variable)
    return std::vector(s.operands().begin(), s.operands().end());
  if (s.op() != Op::multiply && s.op() != Op::divide) return std::nullopt;

  std::vector<Scalar> factors;
  list_factors(s, levels_of_factors, factors);
  bool has_square = false;
  for (const Scalar& factor : factors) {
    const bool squared = !factor.is_number() && std::ranges::count(factors, factor) % 2 == 0;
    has_square = has_square || squared;
    if (!squared && !is_scaling(factor)) parts.push_back(factor);
  }
  return has_square || !parts.empty() ? std::optional(parts) : std::nullopt;
}

}  // namespace

bool has_factor(const Scalar& s, const Scalar& factor, int levels) {
  return find_factor(s, [&](const Scalar& other) { return other == factor; }, levels) != nullptr;
}

Scalar without_factor(const Scalar& s, const Scalar& factor, int levels) {
  if (s == factor) return 1.0;
  std::array operands{s[0], s[1]};
  Scalar& holder = operands[has_factor(s[0], factor, levels - 1) ? 0 : 1];
  holder = without_factor(holder, factor, levels - 1);
  return s.with(operands);
}

bool is_magnitude(const Scalar& s) {
  ScalarSet seen;
  for (std::vector<Scalar> waiting{s}; !waiting.empty();) {
    const auto parts = parts_of_magnitude(waiting.back());
    if (!parts) return false;
    waiting.pop_back();
    for (const Scalar& part : *parts) {
      if (seen.insert(part).second) waiting.push_back(part);
    }
  }
  return true;
}

}  // namespace weakform
