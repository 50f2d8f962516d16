# Adds Eigen, and PETSc with its MPI and SLEPc if they are found, to the runtime. Only their own folders see their headers.

# Builds the runtime's folders of this name.
function(weakform_runtime_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*/${name}/*.cpp)
  add_library(weakform_${name} OBJECT ${sources})
  weakform_unity(weakform_${name})
  target_link_libraries(weakform_${name} PRIVATE weakform_core OpenMP::OpenMP_CXX ${ARGN})
  target_link_libraries(weakform_runtime PRIVATE $<BUILD_INTERFACE:weakform_${name}>)
endfunction()

# The suffix is where pip's copy is.
find_package(Eigen3 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
weakform_runtime_part(eigen Eigen3::Eigen)
# Eigen's templates take long to compile, so the eigensolver's are kept apart from the linear solvers'.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/modes/eigen/*.cpp)
set_property(SOURCE ${sources} PROPERTY UNITY_GROUP modes)
set_property(SOURCE runtime/modes/eigen/dense.cpp PROPERTY UNITY_GROUP dense)
target_compile_definitions(weakform_eigen PRIVATE WEAKFORM_EIGEN_VERSION="${Eigen3_VERSION}")

find_package(PkgConfig)
if(WEAKFORM_PETSC AND PkgConfig_FOUND)
  pkg_check_modules(PETSC IMPORTED_TARGET PETSc>=3.23)
endif()
if(TARGET PkgConfig::PETSC)
  # A PETSc that was built without MPI brings its own stand-in.
  file(STRINGS ${PETSC_INCLUDEDIR}/petscconf.h without_mpi REGEX "define PETSC_HAVE_MPIUNI ")
  if(NOT without_mpi)
    find_package(MPI REQUIRED COMPONENTS C)
    target_link_libraries(PkgConfig::PETSC INTERFACE MPI::MPI_C)
    weakform_runtime_part(mpi PkgConfig::PETSC)
  endif()
  weakform_runtime_part(petsc PkgConfig::PETSC)
  if(WEAKFORM_SLEPC)
    pkg_check_modules(SLEPC IMPORTED_TARGET SLEPc>=3.23)
  endif()
endif()
if(TARGET PkgConfig::SLEPC)
  weakform_runtime_part(slepc PkgConfig::SLEPC PkgConfig::PETSC)
endif()
set_property(SOURCE runtime/modes/search_options.cpp PROPERTY COMPILE_DEFINITIONS
             WEAKFORM_HAS_SLEPC=$<TARGET_EXISTS:weakform_slepc>)
set_property(SOURCE runtime/solve/libraries.cpp PROPERTY COMPILE_DEFINITIONS
             WEAKFORM_HAS_PETSC=$<TARGET_EXISTS:weakform_petsc>)
set_property(SOURCE runtime/comm/ranks.cpp runtime/partition/scattered.cpp PROPERTY COMPILE_DEFINITIONS
             WEAKFORM_HAS_MPI=$<TARGET_EXISTS:weakform_mpi>)
