#pragma once

namespace weakform::solver {

/// Called, if it is set, when a callback that petsc4py runs has raised an exception. It throws that, which
/// would otherwise be lost as PETSc's objects are destroyed.
using RaisePending = void (*)();
RaisePending& raise_pending_python_error();

}  // namespace weakform::solver
