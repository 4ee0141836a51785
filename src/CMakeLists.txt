# One folder a layer, lowest first. Includes point down only.
add_subdirectory(base)
add_subdirectory(link)
add_subdirectory(fabric)
add_subdirectory(mpi)
