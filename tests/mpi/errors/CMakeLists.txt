weft_mpi_test(errors EVERY_ABI SOURCES errors_test.cpp JOBS 1-shm 3-shm)
