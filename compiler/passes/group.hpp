#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// The sum of some integrals over one domain, with the degree of their quadrature rule.
struct IntegralGroup {
  Entity entity;
  std::vector<Tag> tags;
  int degree;
  Scalar integrand = {};
  std::vector<SourceLine> sources = {};
  /// That of its first integral, with its meshes and its scheme filled in.
  Measure written = {entity, tags};
  /// Whether it is the imaginary part of a functional.
  bool imaginary = false;

  [[nodiscard]] Measure measure() const { return written.degree(degree); }
};

/// Chooses each integral's rule, and sums those that can share one. No integral's value changes: one joins a
/// higher rule only if its own is exact. Groups over cells come first, and those over everything before the
/// tagged. Their integrands are settled, and real: a vector or a matrix needs only the real part.
std::vector<IntegralGroup> group_integrals(const Form& form);

std::vector<Element> elements_of_arguments(const Form& form);

}  // namespace weakform
