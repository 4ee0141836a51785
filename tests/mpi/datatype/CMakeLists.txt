add_library(weft_type_model STATIC model.cpp)
target_include_directories(weft_type_model PUBLIC ${PROJECT_SOURCE_DIR}/tests)

weft_test(datatype LABEL core SOURCES random_types_test.cpp rules_test.cpp USES weft_mpi weft_type_model)

weft_mpi_test(datatype_calls SOURCES calls_test.cpp exchange_test.cpp EVERY_ABI
              JOBS 1-shm 3-shm 3-tcp 7-shm 7-tcp 16-shm 16-tcp)
foreach(abi IN LISTS WEFT_MPI_ABIS)
  target_link_libraries(datatype_calls_${abi} PRIVATE weft_type_model)
endforeach()
