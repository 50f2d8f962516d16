# Copies of some of the runtime's folders under a sanitizer. tests/sanitizers/run loads one before the runtime, whose
# functions it then replaces. That takes a small share of the time of a whole sanitized build.
function(weakform_instrumented name sanitizers)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/metis.cpp$")
  add_library(instrumented_${name} MODULE EXCLUDE_FROM_ALL ${sources})
  weakform_unity(instrumented_${name})
  target_compile_options(instrumented_${name} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -Og -g1)
  target_compile_definitions(instrumented_${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(instrumented_${name} PRIVATE -fsanitize=${sanitizers})
  target_link_libraries(instrumented_${name} PRIVATE weakform::runtime OpenMP::OpenMP_CXX)
endfunction()

weakform_instrumented(address address,undefined mesh assembly)
weakform_instrumented(thread thread assembly)

# Archer, a part of LLVM's OpenMP runtime, tells ThreadSanitizer how that runtime orders its threads.
find_library(ARCHER_LIBRARY archer_static)
if(ARCHER_LIBRARY)
  target_link_libraries(instrumented_thread PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${ARCHER_LIBRARY}>)
endif()
