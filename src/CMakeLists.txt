# One folder a layer, lowest first. Includes point down only.
add_subdirectory(base)
add_subdirectory(link)
add_subdirectory(fabric)
if(WEFT_SANITIZE)
  # Only one short test runs the layers from here on under a sanitizer, so build time matters more than speed.
  add_compile_options(-O0)
endif()
foreach(layer bootstrap joining exported ofi api dat rpc cluster launch cli mpi)
  add_subdirectory(${layer})
  weft_unite_folders(${CMAKE_CURRENT_SOURCE_DIR}/${layer})
endforeach()
