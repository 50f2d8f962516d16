#include <weakform/runtime/comm/launcher.hpp>

#include <algorithm>
#include <cstdlib>

namespace weakform::launcher {
namespace {

int count_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

}  // namespace

int processes() { return std::max(count_in("PMI_SIZE"), count_in("OMPI_COMM_WORLD_SIZE")); }

int processes_on_node() {
  return std::max({1, count_in("MPI_LOCALNRANKS"), count_in("OMPI_COMM_WORLD_LOCAL_SIZE")});
}

int place_on_node() { return std::max(count_in("MPI_LOCALRANKID"), count_in("OMPI_COMM_WORLD_LOCAL_RANK")); }

bool started_others() { return processes() > 1 || count_in("SLURM_STEP_NUM_TASKS") > 1; }

}  // namespace weakform::launcher
