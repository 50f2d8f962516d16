// Complex arithmetic, written out in real and imaginary parts as it is built. So all that follows the
// language sees only real numbers.
#pragma once

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

/// An operation of which some operand is complex. One that needs an order is a FormError.
Scalar by_parts(Op op, const Scalar& z);
Scalar by_parts(Op op, const Scalar& z, const Scalar& w);

/// Multiplies the test or the trial function by i, if it is complex.
Rewriter times_i(Kind argument);

/// The one integrand that is conjugate-linear in its test function and has this real part.
Scalar from_real_part(const Scalar& real);

}  // namespace weakform
