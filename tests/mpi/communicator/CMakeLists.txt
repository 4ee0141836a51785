weft_mpi_test(communicator EVERY_ABI SOURCES attributes_test.cpp comm_test.cpp group_test.cpp intercomm_test.cpp)
