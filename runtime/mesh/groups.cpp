#include <weakform/runtime/mesh/groups.hpp>

#include <omp.h>

namespace weakform {

int threads_at_hand() { return omp_in_parallel() ? 1 : omp_get_max_threads(); }

}  // namespace weakform
