#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// The same form, in which each integral that no rule gives exactly names the rule that it would get. What is
/// derived from it is then integrated alike, and so is exact for the numbers that assembly gives.
Form with_fixed_rules(const Form& form);

}  // namespace weakform
