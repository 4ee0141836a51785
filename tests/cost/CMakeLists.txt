# The ceilings are those of the optimised build, and valgrind cannot run a sanitized one.
if(WEFT_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  return()
endif()

weft_python_test(cost)
# On a busy machine, the helper thread would do a part of the work, and would have to be sent away again.
set_tests_properties(cost.test_instructions PROPERTIES RUN_SERIAL TRUE)

add_executable(short_paths short_paths.cpp)
target_link_libraries(short_paths PRIVATE mpi_abi)
