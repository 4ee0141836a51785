weft_mpi_test(entry_points EVERY_ABI JOBS 1-shm 3-shm
  SOURCES conversions_test.cpp wrong_arguments_test.cpp)
weft_python_test(abi IMPORTS ${PROJECT_SOURCE_DIR}/src/mpi/abi)
