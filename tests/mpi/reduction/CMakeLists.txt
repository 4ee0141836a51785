weft_test(reduction LABEL core SOURCES kernels_test.cpp reducer_test.cpp USES weft_mpi weft_type_model)
