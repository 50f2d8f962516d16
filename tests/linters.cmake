# The linters run as tests, so that ctest spreads them over the cores with the rest.
function(weakform_linter name)
  add_test(NAME lint/${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_property(TEST lint/${name} PROPERTY LABELS lint)
endfunction()

# clang must be told where the compiler looks unasked, for omp.h and for the environment's libraries.
list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -extra-arg=-idirafter OUTPUT_VARIABLE includes)

set(all_sources)
foreach(folder core runtime compiler bridge bench python tests examples)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.[ch]pp)
  list(FILTER sources EXCLUDE REGEX "/build[^/]*/")
  list(APPEND all_sources ${sources})
endforeach()
weakform_linter(clang-format clang-format --dry-run --Werror ${all_sources})

find_program(WEAKFORM_RUN_CLANG_TIDY NAMES run-clang-tidy run-clang-tidy.py)
# In a unity build the sources are included by files in the build folder, and so count as headers.
set(ours "/weakform/(core|runtime|compiler|bridge|bench)/|^${PROJECT_SOURCE_DIR}/(core|runtime|compiler|bridge|bench|python|tests)/")
foreach(folder core runtime compiler bridge bench python tests)
  string(REPLACE runtime "(runtime|eigen|petsc|slepc|mpi)" targets ${folder})
  weakform_linter(clang-tidy/${folder} ${WEAKFORM_RUN_CLANG_TIDY} -j 1 -quiet -p ${PROJECT_BINARY_DIR} ${includes}
                  -config-file .clang-tidy -header-filter ${ours} "^${PROJECT_SOURCE_DIR}/${folder}/"
                  "^${PROJECT_BINARY_DIR}/(${folder}/|CMakeFiles/weakform_${targets}.dir/)")
endforeach()

weakform_linter(ruff-check ruff check)
weakform_linter(ruff-format ruff format --check)
weakform_linter(mypy mypy)
