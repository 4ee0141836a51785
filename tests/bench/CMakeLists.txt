weft_python_test(bench IMPORTS ${PROJECT_SOURCE_DIR}/bench)
weft_needs_room(bench.test_program)

file(GLOB program CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/program/*.cpp)
add_executable(damaged_bench damage.cpp ${program})
target_link_libraries(damaged_bench PRIVATE mpi_abi Threads::Threads)

# The contests build their own programs. This only tells the linter how.
set(contests ${PROJECT_SOURCE_DIR}/bench/contests)
add_library(contest_programs OBJECT EXCLUDE_FROM_ALL ${contests}/busy/steps.cpp ${contests}/limits/limits.cpp
                                                     ${contests}/rpc/on_weft.cpp ${contests}/scale/resident.cpp)
target_link_libraries(contest_programs PRIVATE mpi_abi weft_api)
