// Eigenproblems whose forms are written in the program.
#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/modes/modes.hpp>

namespace weakform {

EigenProblem compile_eigenproblem(const Form& a, const Form& m);

inline Modes eigensolve(const Form& a, const Form& m, const Conditions& bcs = {},
                        const EigenOptions& options = {}) {
  return eigensolve(compile_eigenproblem(a, m), bcs, options);
}

}  // namespace weakform
