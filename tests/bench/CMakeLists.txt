weft_python_test(bench IMPORTS ${PROJECT_SOURCE_DIR}/bench)

file(GLOB program CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/program/*.cpp)
add_executable(damaged_bench damage.cpp ${program})
target_link_libraries(damaged_bench PRIVATE mpi_abi Threads::Threads)
