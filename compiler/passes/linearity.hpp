#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// What the matrix of a form on complex spaces is, besides real.
struct ComplexLinearity {
  /// Whether it is a complex matrix, which it is not if it conjugates its trial function.
  bool linear = false;
  /// Whether that equals its transpose, with no conjugate.
  bool symmetric = false;
};

/// Checks a form whose test function is complex, and refuses it unless it is conjugate-linear in that. Its
/// real part then says all there is to it. Does nothing with other forms.
ComplexLinearity check_complex_form(const Form& form, std::string_view name = {});

}  // namespace weakform
