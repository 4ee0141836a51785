# MPI's logic, compiled once for every ABI. Each chapter of the standard adds its folder's sources.
weft_library(mpi SOURCES common/object.cpp common/problem.cpp USES weft_bootstrap weft_fabric)
add_subdirectory(collective)
add_subdirectory(communicator)
add_subdirectory(environment)
add_subdirectory(errors)
add_subdirectory(info)
add_subdirectory(pt2pt)
add_subdirectory(topology)
