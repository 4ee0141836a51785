weft_python_test(fortran IMPORTS ${PROJECT_SOURCE_DIR}/src/mpi/abi:${PROJECT_SOURCE_DIR}/tests/mpi/abi)
weft_needs_room(fortran.test_scalapack)
