# What is installed: component `cpp` is the libraries, their headers and the CMake package, and `python` the rest.
include(CMakePackageConfigHelpers)

set(parts core runtime compiler bridge)
set(package_dir lib/cmake/weakform)

set(rpath "$ORIGIN")
set(use_link_path ON)
if(Basix_DIR MATCHES "^(.*)/(basix/lib[0-9]*)/cmake/")
  # This Basix is pip's. When pip builds us it uses a copy that it then deletes, and installs another beside us.
  set(site ${CMAKE_MATCH_1})
  if(SKBUILD)
    set(site "$<INSTALL_PREFIX>/..")
    list(APPEND rpath "$ORIGIN/../../${CMAKE_MATCH_2}" ${PETSC_LIBRARY_DIRS} ${SLEPC_LIBRARY_DIRS})
    set(use_link_path OFF)
  endif()
  # The linker, unlike the loader, does not find what Basix's own libraries need.
  target_link_options(weakform_core INTERFACE "$<INSTALL_INTERFACE:-Wl,-rpath-link=${site}/fenics_basix.libs>")
endif()

foreach(part IN LISTS parts)
  set_target_properties(weakform_${part} PROPERTIES
    EXPORT_NAME ${part} INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ${use_link_path})
  install(TARGETS weakform_${part} EXPORT weakform LIBRARY DESTINATION lib COMPONENT cpp INCLUDES DESTINATION include)
  install(DIRECTORY ${part} DESTINATION include/weakform COMPONENT cpp
          FILES_MATCHING PATTERN *.hpp REGEX "/runtime/[a-z]+/(petsc|slepc|eigen|mpi)$" EXCLUDE)
endforeach()

write_basic_package_version_file(weakformConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT weakform NAMESPACE weakform:: FILE weakformTargets.cmake DESTINATION ${package_dir} COMPONENT cpp)
install(FILES cmake/weakformConfig.cmake ${PROJECT_BINARY_DIR}/weakformConfigVersion.cmake
              cmake/weakform_add_forms.cmake cmake/kernel_flags.cmake
        DESTINATION ${package_dir} COMPONENT cpp)

# Target `staged` keeps <build>/stage installed, so that applications can be built against a checkout.
file(GLOB package_files CONFIGURE_DEPENDS cmake/*.cmake)
list(TRANSFORM parts APPEND /*.hpp OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns})
list(TRANSFORM parts PREPEND weakform_ OUTPUT_VARIABLE libraries)
add_custom_command(OUTPUT stage/stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf stage
  COMMAND ${CMAKE_COMMAND} --install . --prefix ${PROJECT_BINARY_DIR}/stage --component cpp > stage.log
  COMMAND ${CMAKE_COMMAND} -E touch stage/stamp
  DEPENDS ${libraries} ${headers} ${package_files} COMMENT "Installing into ${PROJECT_BINARY_DIR}/stage")
add_custom_target(staged DEPENDS stage/stamp)

if(NOT TARGET _core)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import os, sysconfig; print(os.path.relpath(*map(sysconfig.get_path, ('platlib', 'data'))))"
  OUTPUT_VARIABLE site_packages OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

if(SKBUILD)
  set(python_dir .)
  foreach(file weakformConfig.cmake weakformConfigVersion.cmake)
    configure_file(cmake/wheel_forward.cmake.in forward/${file} @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/forward/${file} DESTINATION ${SKBUILD_DATA_DIR}/${package_dir})
  endforeach()
else()
  set(python_dir ${site_packages}/weakform)
  configure_file(cmake/weakform_command.in installed/weakform @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/installed/weakform DESTINATION bin COMPONENT python)
endif()

file(RELATIVE_PATH to_libraries /prefix/${python_dir} /prefix/lib)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
install(TARGETS _core LIBRARY DESTINATION ${python_dir} COMPONENT python)
install(DIRECTORY python/weakform/ forms DESTINATION ${python_dir} COMPONENT python PATTERN __pycache__ EXCLUDE)
