#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// What is wrong with an integral, as it would follow "the form", and what to do about it.
struct Fault {
  std::string what;
  std::string advice;
};

[[noreturn]] void refuse(const Fault& fault, const SourceLine& source, std::string_view name = {});

/// Refuses a form that has no tensor: one that is not linear in each of its arguments, or whose integrands
/// have no value where they are integrated. The message names the form, if it has a name, and the user's
/// line.
void check_form(const Form& form, std::string_view name = {});

/// Refuses a form that is not linear in its arguments, except that its terms may differ in which they have.
void check_affine(const Form& form);

/// Refuses an expression that has no value at points within a cell.
void check_pointwise(const Expr& e, Entity entity = Entity::cell);

}  // namespace weakform
