# Compiles every file of forms/ for TARGETS. For cuda that is the real nvcc, for sm_80 and sm_90.
cmake_minimum_required(VERSION 3.25)
project(emitted LANGUAGES CXX)
find_package(weakform REQUIRED)

file(GLOB files CONFIGURE_DEPENDS ../../forms/*.ufl)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)
set(CMAKE_CUDA_FLAGS --Werror=all-warnings)
add_library(kernels STATIC)
weakform_add_forms(kernels ${files} TARGETS ${TARGETS})
target_link_libraries(kernels PUBLIC weakform::runtime)

# A program that includes all the headers, and fails if the archive's kernels did not reach it.
foreach(file IN LISTS files)
  cmake_path(GET file STEM stem)
  string(APPEND includes "#include \"${stem}.hpp\"\n")
  foreach(target IN LISTS TARGETS)
    string(APPEND linked " && weakform_${stem}_${target} != nullptr")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT linked.cpp CONTENT "${includes}int main() { return true${linked} ? 0 : 1; }\n")
add_executable(linked ${CMAKE_CURRENT_BINARY_DIR}/linked.cpp)
target_link_libraries(linked PRIVATE kernels)

add_executable(nvrtc nvrtc.cpp)
target_link_libraries(nvrtc PRIVATE weakform::compiler)

add_executable(spaces spaces.cpp)
weakform_add_forms(spaces spaces.ufl TARGETS ${TARGETS} STRATEGY patch)
target_link_libraries(spaces PRIVATE weakform::runtime)
