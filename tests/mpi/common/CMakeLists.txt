weft_test(handles SOURCES handle_table_test.cpp USES weft_mpi)
