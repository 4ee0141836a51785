weft_python_test(fortran IMPORTS ${PROJECT_SOURCE_DIR}/src/mpi/abi:${PROJECT_SOURCE_DIR}/tests/mpi/abi)

# Its four ranks poll, and crawl beside another test that keeps the cores busy.
if(TEST fortran.test_scalapack)
  set_tests_properties(fortran.test_scalapack PROPERTIES RUN_SERIAL TRUE)
endif()
