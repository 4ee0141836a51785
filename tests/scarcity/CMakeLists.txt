# A sanitizer's own malloc cannot be stood in for, and its address space cannot be capped.
if(WEFT_SANITIZE)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)

add_library(famine SHARED famine.cpp)
target_include_directories(famine PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(famine PRIVATE -fno-exceptions)
# Loading the shared C++ library would double the time of each of thousands of runs.
target_link_options(famine PUBLIC -static-libstdc++ LINKER:--exclude-libs,ALL)

weft_mpi_program(mpi_script SOURCES mpi_script.cpp USES famine)
target_compile_options(mpi_script_standard PRIVATE -O2)
add_executable(native_script native_script.cpp)
target_link_libraries(native_script PRIVATE weft_api famine)
weft_mpi_program(glutton SOURCES glutton.cpp)

weft_test(scarcity TIMEOUT 180 SOURCES famine_test.cpp limits_test.cpp USES weft_test_command weft_api)
target_compile_definitions(scarcity_test PRIVATE FAMINE_LIBRARY="$<TARGET_FILE:famine>"
  GLUTTON="$<TARGET_FILE:glutton_standard>" MPI_SCRIPT="$<TARGET_FILE:mpi_script_standard>" NATIVE_SCRIPT="$<TARGET_FILE:native_script>")
add_dependencies(scarcity_test famine glutton mpi_script native_script)
