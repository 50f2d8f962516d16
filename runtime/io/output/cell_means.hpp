#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// A DG0 function from a real one of a quadrature element: on each cell, its mean by its own rule.
Function cell_means(const Function& function);

}  // namespace weakform
