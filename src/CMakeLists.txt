# One folder a layer, lowest first. Includes point down only.
add_subdirectory(base)
add_subdirectory(link)
add_subdirectory(fabric)
add_subdirectory(bootstrap)
add_subdirectory(api)
add_subdirectory(launch)
add_subdirectory(cli)
add_subdirectory(mpi)
