// What the compiler tells the solvers of a problem, and the forms that it makes for their preconditioners.
#pragma once

#include <weakform/bridge/bridge.hpp>

namespace weakform {

/// From a bilinear form. Nothing is analysed or compiled until it is asked for.
std::shared_ptr<const DerivedForms> derive_from(const Form& a);

/// Compiles, when it is first called, the same form with finer quadrature rules.
std::function<CompiledForm()> finer_rules(const Form& form);

}  // namespace weakform
