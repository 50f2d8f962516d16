#include <weakform/runtime/solve/petsc/cuda.hpp>

#include <petscdevice.h>

#include <mutex>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/exit.hpp>
#include <weakform/runtime/solve/petsc/scope.hpp>

namespace weakform::solver::petsc::cuda {

#ifdef PETSC_HAVE_CUDA

namespace {

/// PETSc's pools of memory are static objects that it makes on first use, as in VecMDot. If they are
/// destroyed before PetscFinalize runs, it frees them again. So they are made now, and it is put before them
/// at exit.
void finish_before_pools(PetscDeviceContext context) {
  for (const PetscMemType where : {PETSC_MEMTYPE_DEVICE, PETSC_MEMTYPE_HOST}) {
    double* memory = nullptr;
    check(PetscDeviceMalloc(context, where, 1, &memory));
    check(PetscDeviceFree(context, memory));
  }
  finish_job_at_exit();
}

}  // namespace

bool start() {
  PetscDeviceContext context = nullptr;
  PetscDevice device = nullptr;
  PetscInt number = 0;
  PetscStreamType stream = PETSC_STREAM_DEFAULT;
  try {
    check(PetscDeviceInitialize(PETSC_DEVICE_CUDA));
    check(PetscDeviceContextGetCurrentContext(&context));
    check(PetscDeviceContextGetDevice(context, &device));
    check(PetscDeviceGetDeviceId(device, &number));
    check(PetscDeviceContextGetStreamType(context, &stream));
  } catch (const Error& error) {
    throw BackendError("PETSc was built with CUDA and cannot use the GPU. ", error.what(),
                       " To solve on the host, use the openmp back end or set WEAKFORM_SOLVER=eigen.");
  }
  if (number != device::properties().number)
    throw BackendError("PETSc is using GPU ", number, ", and weakform GPU ", device::properties().number,
                       ". Give PETSc -device_select_cuda ", device::properties().number, ".");
  // On one stream, PETSc's kernels and ours run in order, and neither side has to wait for the other.
  if (stream != PETSC_STREAM_DEFAULT && stream != PETSC_STREAM_DEFAULT_WITH_BARRIER)
    throw BackendError("PETSc is using a CUDA stream of its own, and weakform the default one. Leave ",
                       "-root_device_context_stream_type unset.");
  static std::once_flag once;
  std::call_once(once, finish_before_pools, context);
  return true;
}

PetscErrorCode create_vector(MPI_Comm comm, PetscInt block_size, PetscInt size, const double* values,
                             Vec* out) {
  return VecCreateSeqCUDAWithArray(comm, block_size, size, values, out);
}

double* move_to_device(Mat matrix) {
  check(MatConvert(matrix, MATSEQAIJCUSPARSE, MAT_INPLACE_MATRIX, &matrix));
  // Asking for the pattern makes the device's copy, without which the values cannot be asked for.
  const int* row_starts = nullptr;
  const int* columns = nullptr;
  check(MatSeqAIJCUSPARSEGetIJ(matrix, PETSC_FALSE, &row_starts, &columns));
  check(MatSeqAIJCUSPARSERestoreIJ(matrix, PETSC_FALSE, &row_starts, &columns));
  return mark_written(matrix);
}

double* mark_written(Mat matrix) {
  // Neither call touches the values. The first makes the host's copy and the transpose stale, and the second
  // the preconditioner.
  double* values = nullptr;
  check(MatSeqAIJCUSPARSEGetArrayWrite(matrix, &values));
  double* const address = values;
  check(MatSeqAIJCUSPARSERestoreArrayWrite(matrix, &values));
  return address;
}

#else

bool start() { return false; }
PetscErrorCode create_vector(MPI_Comm, PetscInt, PetscInt, const double*, Vec*) { return PETSC_ERR_SUP; }
double* move_to_device(Mat) { internal_error("this PETSc has no CUDA"); }
double* mark_written(Mat) { internal_error("this PETSc has no CUDA"); }

#endif

}  // namespace weakform::solver::petsc::cuda
