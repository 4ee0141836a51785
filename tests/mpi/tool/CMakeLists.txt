weft_mpi_test(tool EVERY_ABI SOURCES tool_test.cpp JOBS 1-shm 2-shm)
