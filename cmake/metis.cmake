# Adds METIS, if it is found, to the sources that call it.
if(WEAKFORM_METIS)
  find_path(METIS_INCLUDE_DIR metis.h)
  find_library(METIS_LIBRARY metis)
endif()
if(WEAKFORM_METIS AND METIS_INCLUDE_DIR AND METIS_LIBRARY)
  target_link_libraries(weakform_runtime PRIVATE ${METIS_LIBRARY})
  set_source_files_properties(runtime/mesh/metis.cpp runtime/partition/metis.cpp PROPERTIES
    INCLUDE_DIRECTORIES ${METIS_INCLUDE_DIR} COMPILE_DEFINITIONS WEAKFORM_HAS_METIS=1)
endif()
