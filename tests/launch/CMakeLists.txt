add_library(actor_main OBJECT actor/main.cpp)
add_executable(actor actor/bootstrap_steps.cpp)
target_link_libraries(actor PRIVATE actor_main weft_bootstrap)

add_library(weft_test_jobs STATIC jobs.cpp)
target_compile_definitions(weft_test_jobs PRIVATE WEFT_ACTORS="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(weft_test_jobs PRIVATE -O0)
target_link_libraries(weft_test_jobs PUBLIC weft_test_command GTest::gmock)
add_dependencies(weft_test_jobs weft)

weft_test(launch
  SOURCES ending_test.cpp judge_test.cpp line_merger_test.cpp placement_test.cpp starting_test.cpp streams_test.cpp
  USES weft_cli weft_test_jobs)
add_dependencies(launch_test actor)
