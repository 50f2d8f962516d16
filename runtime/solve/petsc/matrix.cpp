#include <weakform/runtime/solve/petsc/matrix.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/solve/petsc/cuda.hpp>
#include <weakform/runtime/solve/petsc/product.hpp>

namespace weakform::solver::petsc {
namespace {

/// Gives the address of the values, which PETSc then takes to have changed.
double* mark_written(Mat block) {
  double* values = nullptr;
  check(MatSeqAIJGetArray(block, &values));
  double* const address = values;
  check(MatSeqAIJRestoreArray(block, &values));
  return address;
}

void finish_assembly(Mat matrix) {
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

AijMatrix share(const Matrix& A, Memory where) {
  struct Shared {
    ScalarPattern pattern;
    /// On a device, PETSc copies the values here whenever a method wants them on the host.
    Array<double> on_host;
    std::shared_ptr<void> product = {};
  };
  const auto shared = std::make_shared<Shared>(
      Shared{A.scalar_pattern(), where == Memory::device ? Array<double>(A.values().read()) : A.values()});
  const auto handle = std::make_shared<OwnedMat>();
  OwnedMat& matrix = *handle;
  const Index size = A.owned_shape()[0];
  // PETSc's signature allows writing, which solving never does.
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, size, size,
                                  const_cast<Index*>(shared->pattern.row_starts.read().data()),
                                  const_cast<Index*>(shared->pattern.columns.read().data()),
                                  const_cast<double*>(shared->on_host.read().data()), matrix.out()));
  keep_with(matrix.base(), shared);
  check(MatSetBlockSize(matrix, A.trial_space().dofmap().block_size));
  if (where == Memory::device) {
    A.values() = Array<double>({cuda::move_to_device(matrix), A.values().size()}, where, handle);
  } else {
    shared->product = use_our_product(matrix, matrix, A);
  }

  const auto values_changed = [A, where, handle] {
    // Reading brings the values to the address that PETSc has.
    const double* const ours = A.values().read(where).data();
    const double* const theirs = (where == Memory::device ? cuda::mark_written : mark_written)(*handle);
    if (where != Memory::device) finish_assembly(*handle);
    if (ours != theirs) internal_error("PETSc has moved the values of a matrix that it shares");
  };
  return {handle, values_changed};
}

/// A matrix's owned rows, as a block of owned columns and a block of ghosts'.
class SplitMatrix {
 public:
  SplitMatrix(const Matrix& A, OwnedMat& matrix) : A_(A) {
    const Index size = A.owned_shape()[0];
    const auto total = checked_index(A.shape()[0], "unknowns in PETSc's 32-bit indices");
    const auto starts = A.scalar_pattern().row_starts.read();
    const auto columns = A.scalar_pattern().columns.read();
    for (Index i = 0; i < size; ++i) {
      const auto row = columns.subspan(starts[i], starts[i + 1] - starts[i]);
      own_.starts.push_back(own_.starts.back() +
                            static_cast<Index>(std::ranges::lower_bound(row, size) - row.begin()));
      ghosts_.starts.push_back(starts[i + 1] - own_.starts.back());
    }
    for (Block* block : {&own_, &ghosts_}) {
      // One more, since PETSc takes a null array for none.
      block->columns.resize(block->starts.back() + 1);
      block->values.resize(block->columns.size());
    }
    split(columns, own_.columns.data(), ghosts_.columns.data());
    split(A.values().read(), own_.values.data(), ghosts_.values.data());
    const std::vector<Offset> global = A.global_columns();
    for (Index& column : std::span(ghosts_.columns).first(ghosts_.starts.back()))
      column = static_cast<Index>(global[column]);

    check(MatCreateMPIAIJWithSplitArrays(PETSC_COMM_WORLD, size, size, total, total, own_.starts.data(),
                                         own_.columns.data(), own_.values.data(), ghosts_.starts.data(),
                                         ghosts_.columns.data(), ghosts_.values.data(), matrix.out()));
    check(MatSetBlockSize(matrix, A.trial_space().dofmap().block_size));
    check(MatSetOption(matrix, MAT_NO_OFF_PROC_ENTRIES, PETSC_TRUE));
    Mat own = nullptr;
    check(MatMPIAIJGetSeqAIJ(matrix, &own, nullptr, nullptr));
    product_ = use_our_product(matrix, own, A);
  }

  void values_changed(Mat matrix) {
    Mat own = nullptr, ghosts = nullptr;
    check(MatMPIAIJGetSeqAIJ(matrix, &own, &ghosts, nullptr));
    split(A_.values().read(), mark_written(own), mark_written(ghosts));
    finish_assembly(matrix);
  }

 private:
  template <class T>
  void split(std::span<const T> entries, T* own, T* ghosts) const {
    for_each_index(std::ssize(own_.starts) - 1, [&](Offset i) {
      const T* const row = entries.data() + own_.starts[i] + ghosts_.starts[i];
      const Index in_own = own_.starts[i + 1] - own_.starts[i];
      std::copy_n(row, in_own, own + own_.starts[i]);
      std::copy_n(row + in_own, ghosts_.starts[i + 1] - ghosts_.starts[i], ghosts + ghosts_.starts[i]);
    });
  }

  struct Block {
    std::vector<Index> starts{0};
    Unset<Index> columns;
    Unset<double> values;
  };
  Matrix A_;
  Block own_, ghosts_;
  std::shared_ptr<void> product_;
};

}  // namespace

AijMatrix as_aij(const Matrix& A, Memory where) {
  if (!A.test_space().mesh().ranks().distributed()) return share(A, where);
  const auto matrix = std::make_shared<OwnedMat>();
  const auto split = std::make_shared<SplitMatrix>(A, *matrix);
  keep_with(matrix->base(), split);
  return {matrix, [matrix, split] { split->values_changed(*matrix); }};
}

}  // namespace weakform::solver::petsc
