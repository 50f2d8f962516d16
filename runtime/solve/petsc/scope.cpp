#include <weakform/runtime/solve/petsc/scope.hpp>

#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/python_errors.hpp>

namespace weakform::solver::petsc {

void check(PetscErrorCode code) {
  if (code == PETSC_SUCCESS) return;
  const std::string message = weakform::petsc::explain(code);
  if (raise_pending_python_error()) raise_pending_python_error()();
  switch (code) {
    case PETSC_ERR_CONV_FAILED:
    case PETSC_ERR_NOT_CONVERGED:
    case PETSC_ERR_FP:
    case PETSC_ERR_MAT_LU_ZRPVT:
    case PETSC_ERR_MAT_CH_ZRPVT:
    case PETSC_ERR_LIB:
    case PETSC_ERR_PLIB: throw LinearFailure("PETSc gave up: ", message);
    case PETSC_ERR_GPU_RESOURCE:
    case PETSC_ERR_GPU:
      throw DeviceFailure("PETSc failed on the GPU, or ran out of resources there: ", message);
    default: throw BackendError("PETSc refused: ", message, " Check the solver's options.");
  }
}

Database::Database(OptionSet options) : options_(std::move(options)) {
  const auto held = lock();
  start();
  check(PetscOptionsCreate(database_.out()));
  const Scope scope(*this);
  for (const auto& [name, value] : options_.all())
    check(PetscOptionsSetValue(database_, ("-" + name).c_str(), value.empty() ? nullptr : value.c_str()));
}

Database::Scope::Scope(const Database& database) : database_(database) {
  start();
  check(PetscOptionsPush(database.database_));
  check(PetscPushErrorHandler(weakform::petsc::record_error, nullptr));
}

Database::Scope::~Scope() {
  for (const auto& [name, value] : database_.options_.all()) {
    PetscBool used = PETSC_FALSE;
    static_cast<void>(PetscOptionsUsed(database_.database_, name.c_str(), &used));
    if (used) database_.options_.mark_read(name);
  }
  static_cast<void>(PetscPopErrorHandler());
  static_cast<void>(PetscOptionsPop());
}

}  // namespace weakform::solver::petsc
