#include <weakform/runtime/solve/petsc/objects.hpp>

#include <weakform/runtime/solve/method.hpp>
#include <weakform/runtime/solve/petsc/cuda.hpp>

namespace weakform::solver::petsc {
namespace {

Memory memory_of(PetscMemType type) { return PetscMemTypeHost(type) ? Memory::host : Memory::device; }

Values values_on(Vec vector, double* data, PetscMemType type, const Place& place) {
  PetscInt size = 0;
  check(VecGetLocalSize(vector, &size));
  return Values(Array<double>({data, static_cast<std::size_t>(size)}, memory_of(type)), place);
}

/// Gives PETSc its array back however the work on it ends.
template <class Work, class Restore>
void restoring(Work work, Restore restore) {
  try {
    work();
  } catch (...) {
    static_cast<void>(restore());
    throw;
  }
  check(restore());
}

Shell& shell_of(Mat matrix) {
  Shell* shell = nullptr;
  check(MatShellGetContext(matrix, &shell));
  return *shell;
}

PetscErrorCode shell_multiply(Mat matrix, Vec x, Vec y) {
  return guarded([&] {
    const Shell& shell = shell_of(matrix);
    read(x, shell.place,
         [&](In in) { overwrite(y, shell.place, [&](Out out) { shell.multiply(in, out); }); });
  });
}

PetscErrorCode shell_diagonal(Mat matrix, Vec diagonal) {
  return guarded([&] { overwrite(diagonal, shell_of(matrix).place, shell_of(matrix).diagonal); });
}

PetscErrorCode shell_destroy(Mat matrix) {
  return guarded([&] { delete &shell_of(matrix); });
}

/// Its argument is the address of the pointer, under a type that differs between PETSc's versions.
template <class Address>
PetscErrorCode release_kept(Address address) {
  delete *reinterpret_cast<std::shared_ptr<const void>**>(address);
  return PETSC_SUCCESS;
}

}  // namespace

void keep_with(PetscObject object, std::shared_ptr<const void> kept) {
  check(PetscObjectContainerCompose(object, "weakform_kept", new std::shared_ptr(std::move(kept)),
                                    release_kept));
}

Memory reachable_memory(const Place& place) {
  return place.executor.module() && !place.ranks.distributed() && cuda::start() ? Memory::device
                                                                                : Memory::host;
}

OwnedVec lend(In values, Memory where) {
  const auto create = where == Memory::device ? cuda::create_vector : VecCreateSeqWithArray;
  const auto size = static_cast<PetscInt>(values.size());
  const double* const data = values.array().read(where).data();
  OwnedVec vector;
  check(values.place().ranks.distributed()
            ? VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, size, PETSC_DETERMINE, data, vector.out())
            : create(PETSC_COMM_SELF, 1, size, data, vector.out()));
  return vector;
}

void lend(Out values, Memory where, const std::function<void(Vec)>& use) {
  values.array().modify(where);
  const OwnedVec vector = lend(values, where);
  use(vector);
  // A method that ran on the host may have left its result there. Reading brings it back to our memory.
  read(vector, values.place(), [](In) {});
}

void read(Vec vector, const Place& place, const std::function<void(In)>& use) {
  const double* data = nullptr;
  PetscMemType type = PETSC_MEMTYPE_HOST;
  check(VecGetArrayReadAndMemType(vector, &data, &type));
  restoring([&] { use(values_on(vector, const_cast<double*>(data), type, place)); },
            [&] { return VecRestoreArrayReadAndMemType(vector, &data); });
}

void overwrite(Vec vector, const Place& place, const std::function<void(Out)>& use) {
  double* data = nullptr;
  PetscMemType type = PETSC_MEMTYPE_HOST;
  check(VecGetArrayWriteAndMemType(vector, &data, &type));
  const auto write = [&] {
    Values values = values_on(vector, data, type, place);
    use(values);
    static_cast<void>(values.array().read(memory_of(type)));
  };
  restoring(write, [&] { return VecRestoreArrayWriteAndMemType(vector, &data); });
}

OwnedMat make_shell(Shell shell, Memory where) {
  const auto [rows, columns] = shell.owned_shape;
  MPI_Comm comm = communicator_of(shell.place.ranks);
  const bool has_diagonal = shell.diagonal != nullptr;
  OwnedMat matrix;
  check(MatCreateShell(comm, rows, columns, PETSC_DETERMINE, PETSC_DETERMINE, new Shell(std::move(shell)),
                       matrix.out()));
  set_operation(MatShellSetOperation, matrix, MATOP_DESTROY, shell_destroy);
  set_operation(MatShellSetOperation, matrix, MATOP_MULT, shell_multiply);
  if (has_diagonal) set_operation(MatShellSetOperation, matrix, MATOP_GET_DIAGONAL, shell_diagonal);
  if (where == Memory::device) check(MatShellSetVecType(matrix, VECCUDA));
  return matrix;
}

}  // namespace weakform::solver::petsc

_p_Mat* weakform::solver::petsc_shell(const Operator& A) {
  // PETSc would wait unseen for a rank that has exited.
  A.forms().action.mesh.ranks().barrier();
  const petsc::Database database{OptionSet({})};
  const petsc::Database::Scope scope(database);
  const Place place = place_of(A.forms().action, A.options());
  petsc::OwnedMat shell =
      petsc::make_shell({A.owned_shape(), place, [A](In x, Out y) { A.multiply(x.array(), y.array()); },
                         [A](Out diagonal) {
                           const Vector found = A.diagonal();
                           set(diagonal, Values(found.space(), found.values(), diagonal.place()));
                         }},
                        petsc::reachable_memory(place));
  return std::exchange(*shell.out(), nullptr);
}
