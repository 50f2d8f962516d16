# Adds HDF5, if it is found, to the one source that calls it. A serial build of it serves MPI jobs too.
option(WEAKFORM_HDF5 "Write checkpoints and XDMF with HDF5 if it is found" ON)
find_package(PkgConfig)
if(WEAKFORM_HDF5 AND PkgConfig_FOUND)
  pkg_check_modules(HDF5 hdf5>=1.10.7)
  # H5Pset_file_locking came with 1.10.7 and 1.12.1.
  if(HDF5_FOUND AND HDF5_VERSION VERSION_GREATER_EQUAL 1.11 AND HDF5_VERSION VERSION_LESS 1.12.1)
    message(WARNING "HDF5 ${HDF5_VERSION} lacks H5Pset_file_locking, so checkpoints and XDMF output are left out")
    set(HDF5_FOUND OFF)
  endif()
endif()
if(WEAKFORM_HDF5 AND HDF5_FOUND)
  target_link_libraries(weakform_runtime PRIVATE ${HDF5_LINK_LIBRARIES})
  set_source_files_properties(runtime/io/hdf5_library.cpp PROPERTIES
    INCLUDE_DIRECTORIES "${HDF5_INCLUDE_DIRS}" COMPILE_DEFINITIONS WEAKFORM_HAS_HDF5=1)
endif()
