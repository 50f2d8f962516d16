#pragma once

#include <weakform/runtime/modes/eigen/search.hpp>

namespace weakform::modes {

/// The n nearest pairs of a complete search, with signs and bases that depend only on the problem. A pair
/// that its residual does not bear out is a LinearFailure.
Modes chosen_modes(const Search& search, int n);

}  // namespace weakform::modes
