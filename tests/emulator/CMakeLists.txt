# A stand-in for the CUDA driver and NVRTC; see docs/gpu.md. Target `emulator` builds all of it.
set(WEAKFORM_EMULATOR_DIR ${PROJECT_BINARY_DIR}/emulator)
set(WEAKFORM_EMULATOR_DIR ${WEAKFORM_EMULATOR_DIR} PARENT_SCOPE)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${WEAKFORM_EMULATOR_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${WEAKFORM_EMULATOR_DIR})

# Sanitizers cannot follow the GPU's fibres, and these libraries load into programs built without them.
add_compile_options(-fno-sanitize=all -fvisibility=hidden)
add_link_options(-fno-sanitize=all)

add_library(emulator_common STATIC translate.cpp ${PROJECT_SOURCE_DIR}/compiler/jit/system.cpp)
target_include_directories(emulator_common PUBLIC ${PROJECT_BINARY_DIR}/include)
target_link_libraries(emulator_common PUBLIC ${CMAKE_DL_LIBS})
set_property(SOURCE translate.cpp PROPERTY COMPILE_DEFINITIONS HOST_COMPILER="${CMAKE_CXX_COMPILER}")
weakform_embed_headers(emulator_common dialect_headers
  ${CMAKE_CURRENT_SOURCE_DIR}/dialect.hpp ${CMAKE_CURRENT_SOURCE_DIR}/abi.hpp)

add_executable(emulated_gpu gpu/main.cpp gpu/memory.cpp gpu/launch.cpp gpu/writes.cpp)
target_link_libraries(emulated_gpu PRIVATE emulator_common)
set_target_properties(emulated_gpu PROPERTIES ENABLE_EXPORTS ON)

add_library(emulated_driver SHARED driver.cpp image.cpp)
target_link_libraries(emulated_driver PRIVATE emulator_common)
set_property(SOURCE image.cpp PROPERTY COMPILE_DEFINITIONS INCLUDE_FOLDER="${PROJECT_BINARY_DIR}/include")
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(emulated_nvrtc SHARED nvrtc.cpp)
target_link_libraries(emulated_nvrtc PRIVATE emulator_common)
set_target_properties(emulated_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)

add_custom_target(emulator DEPENDS emulated_gpu emulated_driver emulated_nvrtc)
