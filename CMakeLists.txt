cmake_minimum_required(VERSION 3.25)

# The inner loops are in generated code, which has its own flags, so -O3 would only slow the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build")
project(weakform VERSION 0.1.0 LANGUAGES C CXX)

option(WEAKFORM_PETSC "Solve with PETSc if it is found" ON)
option(WEAKFORM_SLEPC "Find eigenvalues with SLEPc if it is found" ON)
option(WEAKFORM_METIS "Order meshes with METIS if it is found" ON)
option(WEAKFORM_KOKKOS "Compile forms on the fly for Kokkos if it is found" ON)
option(WEAKFORM_PYTHON "Build the Python package" ON)
option(WEAKFORM_TESTS "Build the C++ tests" OFF)
option(WEAKFORM_UNITY "Compile each folder as one unit: a faster first build, and slower small ones" ON)
option(WEAKFORM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -fno-semantic-interposition)
include(cmake/sanitizers.cmake)

find_package(Basix 0.11...<0.12 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

include(cmake/unity.cmake)

# Builds folder `name` into weakform::name. Its headers are <weakform/name/...>, here as when installed.
function(weakform_library name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/weakform)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${PROJECT_BINARY_DIR}/include/weakform/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/runtime/[a-z]+/(petsc|slepc|eigen|mpi)/")  # see cmake/solver_libraries.cmake
  set(kind ${ARGN} SHARED)
  list(GET kind 0 kind)
  add_library(weakform_${name} ${kind} ${sources})
  add_library(weakform::${name} ALIAS weakform_${name})
  weakform_unity(weakform_${name})
  target_include_directories(weakform_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  target_compile_features(weakform_${name} PUBLIC cxx_std_20)
endfunction()

weakform_library(core)
target_link_libraries(weakform_core PRIVATE Basix::basix)

weakform_library(runtime)
target_link_libraries(weakform_runtime PUBLIC weakform_core PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

include(cmake/solver_libraries.cmake)
include(cmake/metis.cmake)
include(cmake/hdf5.cmake)

weakform_library(compiler)
target_link_libraries(weakform_compiler PUBLIC weakform_core PRIVATE ${CMAKE_DL_LIBS})
# A RUNPATH, unlike an RPATH, lets LD_LIBRARY_PATH choose which NVRTC is loaded.
target_link_options(weakform_compiler PRIVATE LINKER:--enable-new-dtags)
include(cmake/kernel_flags.cmake)
set_property(SOURCE compiler/jit/host.cpp PROPERTY COMPILE_DEFINITIONS WEAKFORM_KERNEL_FLAGS="${WEAKFORM_KERNEL_FLAGS}")
include(cmake/kokkos.cmake)
include(cmake/embed_headers.cmake)
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS runtime/kernel/*.hpp)
weakform_embed_headers(weakform_compiler kernel_headers ${kernel_headers})

weakform_library(bridge)
target_link_libraries(weakform_bridge PUBLIC weakform_compiler weakform_runtime PRIVATE OpenMP::OpenMP_CXX)

if(WEAKFORM_PYTHON)
  # What `weakform bench` measures with.
  weakform_library(bench STATIC)
  target_link_libraries(weakform_bench PUBLIC weakform_bridge PRIVATE OpenMP::OpenMP_CXX)
  add_subdirectory(python)
endif()

include(cmake/install.cmake)

if(WEAKFORM_TESTS)
  enable_testing()
  include(tests/sanitizers/instrumented.cmake)
  add_subdirectory(tests)
endif()
