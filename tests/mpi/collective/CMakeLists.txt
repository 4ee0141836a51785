weft_mpi_test(collective EVERY_ABI SOURCES buffers.cpp model_test.cpp promises_test.cpp)
# The model works through gigabytes.
set_source_files_properties(buffers.cpp model_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
