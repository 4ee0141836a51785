weft_test(programs TIMEOUT 120 SOURCES debian_programs_test.cpp installed_tree_test.cpp USES weft_test_command)
target_compile_definitions(programs_test PRIVATE WEFT_CMAKE="${CMAKE_COMMAND}")
add_dependencies(programs_test weft mpi_libraries)
