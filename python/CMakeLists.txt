find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${bindings})
weakform_unity(_core)
target_link_libraries(_core PRIVATE weakform::bench OpenMP::OpenMP_CXX)
target_compile_definitions(_core PRIVATE WEAKFORM_VERSION="${PROJECT_VERSION}")
# Nothing here is a loop, and more optimisation only slows the build.
target_compile_options(_core PRIVATE -Os)

# The package, ready to import with <build>/python on PYTHONPATH. Its sources are links, so edits show at once.
set(package ${PROJECT_BINARY_DIR}/python/weakform)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/weakform weakform/*.py)
foreach(module IN LISTS modules ITEMS language fem adjoint io plot bench data)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/weakform/${module} ${package}/${module} SYMBOLIC)
endforeach()

# The `weakform` command, for <build>/bin on PATH.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/bin/weakform
     CONTENT "#!/bin/sh\nPYTHONPATH=\"${PROJECT_BINARY_DIR}/python\${PYTHONPATH:+:$PYTHONPATH}\" exec \"${Python_EXECUTABLE}\" -P -m weakform \"$@\"\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
