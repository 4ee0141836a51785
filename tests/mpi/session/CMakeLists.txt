weft_mpi_program(sessions SOURCES sessions.cpp)
weft_test(sessions LABEL mpi SOURCES sessions_test.cpp USES weft_test_command)
target_compile_definitions(sessions_test PRIVATE SESSIONS="$<TARGET_FILE:sessions_standard>")
add_dependencies(sessions_test sessions)
