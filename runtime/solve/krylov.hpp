// Krylov methods on our own vectors, which run wherever those are. Each solves A x = r from x = 0, and uses
// up `r`. None needs the preconditioner to be exactly linear.
#pragma once

#include <weakform/runtime/solve/convergence.hpp>

namespace weakform::solver {

/// For a symmetric matrix and preconditioner that are definite, both of either sign.
void conjugate_gradients(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
                         const Scratch& scratch);
/// For a symmetric matrix, and a preconditioner that is positive definite.
void minres(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
            const Scratch& scratch);
void bicgstab(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
              const Scratch& scratch);
/// It keeps two vectors for each iteration up to a restart.
void gmres(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
           const Scratch& scratch, int restart);

}  // namespace weakform::solver
