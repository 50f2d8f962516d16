// The cut of a scattered graph that PETSc finds.
#include <petscpartitioner.h>

#include <weakform/runtime/comm/petsc/library.hpp>
#include <weakform/runtime/mesh/metis_lock.hpp>
#include <weakform/runtime/partition/cut.hpp>

namespace weakform {

std::vector<int> petsc_cut(std::vector<Index> starts, std::vector<Index> neighbours, int parts) {
  using namespace petsc;
  const auto held = lock();
  const std::scoped_lock also_held(metis_lock);
  const auto count = static_cast<PetscInt>(starts.size()) - 1;
  neighbours.push_back(0);  // ParMETIS refuses a null list, even of a rank that has no edges.

  Owned<PetscPartitioner, PetscPartitionerDestroy> partitioner;
  Owned<PetscSection, PetscSectionDestroy> sizes;
  Owned<IS, ISDestroy> by_part;
  check(PetscPartitionerCreate(PETSC_COMM_WORLD, partitioner.out()));
  check(PetscSectionCreate(PETSC_COMM_SELF, sizes.out()));
  check(PetscPartitionerPartition(partitioner, parts, count, starts.data(), neighbours.data(), nullptr,
                                  nullptr, nullptr, sizes, by_part.out()));

  std::vector<int> part_of(count);
  const PetscInt* vertices = nullptr;
  check(ISGetIndices(by_part, &vertices));
  for (PetscInt part = 0, next = 0, size = 0; part < parts; ++part) {
    check(PetscSectionGetDof(sizes, part, &size));
    while (size-- > 0) part_of[vertices[next++]] = part;
  }
  check(ISRestoreIndices(by_part, &vertices));
  return part_of;
}

}  // namespace weakform
