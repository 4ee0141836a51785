weft_mpi_test(pt2pt EVERY_ABI SOURCES generalized_test.cpp probing_test.cpp requests_test.cpp sending_test.cpp)
weft_mpi_test(matching SOURCES matching_test.cpp partitioned_test.cpp)
