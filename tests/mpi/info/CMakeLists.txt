weft_mpi_test(info_objects EVERY_ABI SOURCES info_test.cpp JOBS 1-shm)
