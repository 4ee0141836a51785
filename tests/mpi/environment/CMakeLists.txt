weft_mpi_test(queries EVERY_ABI SOURCES queries_test.cpp JOBS 1-shm)

weft_mpi_program(lifetimes SOURCES lifetimes.cpp)
weft_test(lifetimes LABEL mpi SOURCES lifetimes_test.cpp USES weft_test_command)
target_compile_definitions(lifetimes_test PRIVATE LIFETIMES="$<TARGET_FILE:lifetimes_standard>")
add_dependencies(lifetimes_test lifetimes)
