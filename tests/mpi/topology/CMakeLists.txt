weft_mpi_test(topology EVERY_ABI SOURCES topology_test.cpp)
