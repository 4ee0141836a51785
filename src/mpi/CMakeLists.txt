# MPI's logic, compiled once for every ABI. Each chapter of the standard adds its folder's sources.
weft_library(mpi SOURCES common/object.cpp common/problem.cpp USES weft_fabric)
add_subdirectory(communicator)
add_subdirectory(errors)
add_subdirectory(info)
add_subdirectory(topology)
target_sources(weft_mpi PRIVATE environment/queries.cpp)
