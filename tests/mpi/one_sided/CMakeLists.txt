weft_mpi_test(one_sided SOURCES epochs_test.cpp model_test.cpp windows.cpp JOBS 1-shm 2-shm 5-shm 3-tcp 5-mixed)
weft_mpi_test(window SOURCES window_test.cpp windows.cpp JOBS 1-shm 4-shm 3-tcp 5-mixed EVERY_ABI)
