# One folder a layer, lowest first. Includes point down only.
add_subdirectory(base)
add_subdirectory(link)
add_subdirectory(fabric)
if(WEFT_SANITIZE)
  # Only one short test runs the layers from here on under a sanitizer, so build time matters more than speed.
  add_compile_options(-O0)
endif()
add_subdirectory(bootstrap)
add_subdirectory(joining)
add_subdirectory(api)
add_subdirectory(launch)
add_subdirectory(cli)
add_subdirectory(mpi)
