# Without Kokkos, python/test_kokkos.py skips, and so fails in CI.
if(NOT Kokkos_FOUND)
  message(NOTICE "Kokkos was not found, so its back end is left out of the tests")
  return()
endif()

set(two_threads SET OMP_NUM_THREADS=2 OMP_PROC_BIND=false)
weakform_application(kokkos_cpp ${PROJECT_SOURCE_DIR}/examples/kokkos_cpp -DKokkos_DIR=${Kokkos_DIR})
foreach(strategy lookup rowwise)
  weakform_conformance(kokkos-${strategy} OPTIONS --backend kokkos --strategy ${strategy} WITH ${two_threads})
  weakform_application_test(kokkos_cpp ${strategy} COMMAND ./reaction ${strategy} ${two_threads} WEAKFORM_CXX=absent)
endforeach()
