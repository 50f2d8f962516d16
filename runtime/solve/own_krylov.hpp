// Our Krylov drivers as a Method, with the rule for how long a preconditioner is kept.
#pragma once

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// Whether ours and Newton's method as we have it know this option and its value.
bool is_understood(const PetscOptions::value_type& option);

/// It gives up early on a run that stalls, unless the user has said how many iterations to allow or which
/// method to run.
std::unique_ptr<Method> make_own_krylov(const SystemMatrix& system, const OptionSet& options,
                                        Precondition precondition);

/// For a library that would take this matrix off its device. Null if it is on the host anyway, or if the
/// options ask for more than CG or GMRES with Jacobi's preconditioner.
std::unique_ptr<Method> keep_on_device(const AssembledMatrix& system, const OptionSet& options);

/// Divides by a diagonal.
std::unique_ptr<Preconditioner> make_jacobi(Values diagonal);

}  // namespace weakform::solver
