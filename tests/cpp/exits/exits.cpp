// test_exits STARTER WAY WHEN, on two ranks. Rank 1 leaves by `return` or `exit`, `early` or `late`: before
// or after the last collective call. MPI is started by `weakform`, or by this program as `mpi` or `petsc`.
#include <petscsys.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <weakform/runtime/comm/halo.hpp>

int main(int argc, char** argv) {
  using namespace weakform;
  if (argc != 4) return 2;
  const std::string_view starter = argv[1], way = argv[2], when = argv[3];
  if (starter == "mpi") MPI_Init(nullptr, nullptr);
  if (starter == "petsc" && PetscInitializeNoArguments() != PETSC_SUCCESS) return 2;
  const auto finalise = [&] {
    return starter == "mpi" ? MPI_Finalize() : starter == "petsc" ? static_cast<int>(PetscFinalize()) : 0;
  };

  const Ranks ranks = Ranks::world();
  const int other = 1 - ranks.rank();
  const Halo halo(ranks, 1, {{other, 0}});
  std::vector<double> values{static_cast<double>(ranks.rank()), -1};
  halo.update(values, 1);
  if (values[1] != other) return 2;

  if (ranks.rank() == 1) {
    if (way == "return") return finalise();
    // With nothing finalised, the launcher would take it for a failure however late it came.
    std::exit(when == "late" ? finalise() : 0);
  }
  if (when == "late") {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  } else {
    halo.update(values, 1);
    std::puts("went on");
  }
  return finalise();
}
