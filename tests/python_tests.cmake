# The tests that go through Python, one for each file or group so that ctest can run them side by side.
# Those labelled `full` run only under `./dev test --full`.
find_package(Python REQUIRED COMPONENTS Interpreter)

function(weakform_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMULATED;FULL" "" "COMMAND;SET")
  add_test(NAME ${name} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(paths PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
            PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
            CMAKE_PREFIX_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/stage)
  if(arg_EMULATED)
    list(APPEND paths LD_LIBRARY_PATH=path_list_prepend:${WEAKFORM_EMULATOR_DIR})
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${paths}" ENVIRONMENT "${arg_SET}")
  if(arg_FULL)
    set_property(TEST ${name} PROPERTY LABELS full)
  endif()
endfunction()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/test_*.py)
foreach(file IN LISTS files)
  weakform_python_test(${file} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/${file})
endforeach()
weakform_python_test(python/emulated EMULATED
  COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/python/emulated)
weakform_python_test(manual EMULATED COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/manual)
weakform_python_test(gradients FULL SET WEAKFORM_TEST_FULL=1
  COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/python/test_gradients.py)
set_property(TEST python/test_gradients_in_spaces.py PROPERTY LABELS full)
weakform_python_test(torch FULL COMMAND ${PROJECT_SOURCE_DIR}/tests/torch/run ${Python_EXECUTABLE})

# Every group runs in every variant, by default only the groups that the variant lists as QUICK.
function(weakform_conformance variant)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "QUICK;OPTIONS;WITH")
  foreach(group IN LISTS groups)
    set(full FULL)
    if(group IN_LIST arg_QUICK)
      set(full)
    endif()
    weakform_python_test(conformance/${variant}/${group} ${full} ${arg_WITH}
      COMMAND ${Python_EXECUTABLE} tests/conformance/run.py --group ${group} ${arg_OPTIONS})
  endforeach()
endfunction()

set(groups cells facets files lagrange language mixed nonlinear piola refusals traps)
weakform_conformance(default QUICK ${groups})
weakform_conformance(second-seed WITH SET WEAKFORM_CASES_SEED=2)
weakform_conformance(eigen QUICK mixed nonlinear refusals WITH SET WEAKFORM_SOLVER=eigen)
foreach(strategy search lookup rowwise patch)
  weakform_conformance(openmp-${strategy} QUICK lagrange OPTIONS --strategy ${strategy})
endforeach()
foreach(strategy search lookup rowwise patch)
  weakform_conformance(cuda-${strategy} QUICK lagrange OPTIONS --backend cuda --strategy ${strategy} WITH EMULATED)
endforeach()

# Under mpirun.
if(TARGET weakform_mpi)
  function(weakform_mpi_test name ranks)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES")
    list(TRANSFORM arg_FILES PREPEND tests/python/mpi/)
    weakform_python_test(mpi/${name}/${ranks} ${arg_UNPARSED_ARGUMENTS}
      COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${arg_FILES})
    set_tests_properties(mpi/${name}/${ranks} PROPERTIES PROCESSORS ${ranks} TIMEOUT 900)
  endfunction()
  foreach(ranks 2 3)
    weakform_mpi_test(openmp ${ranks} FILES .)
    weakform_mpi_test(families ${ranks} FULL SET WEAKFORM_TEST_FULL=1 FILES test_distributed_assembly.py)
  endforeach()
  weakform_python_test(mpi/restarts COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/python/restarts)
  set_tests_properties(mpi/restarts PROPERTIES PROCESSORS 3)
  set(on_device EMULATED SET WEAKFORM_TEST_BACKEND=cuda FILES test_distributed_assembly.py test_distributed_solving.py)
  weakform_mpi_test(cuda 2 ${on_device})
  weakform_mpi_test(cuda 3 FULL ${on_device})
  weakform_python_test(mpi/conformance FULL
    COMMAND ${MPIEXEC_EXECUTABLE} -n 2 ${Python_EXECUTABLE} tests/python/mpi/conformance.py)
endif()
