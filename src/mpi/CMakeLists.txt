# MPI's logic, compiled once for every ABI. Each chapter of the standard adds its folder's sources.
weft_library(mpi SOURCES common/object.cpp common/problem.cpp USES weft_fabric)
