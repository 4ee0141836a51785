add_library(weft_test_command STATIC command.cpp)
target_include_directories(weft_test_command PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(weft_test_command PRIVATE WEFT_STAGE="${WEFT_STAGE}")
target_link_libraries(weft_test_command PUBLIC weft_base)

add_library(weft_test_hosts STATIC hosts.cpp)
target_compile_options(weft_test_hosts PRIVATE -O0)
target_link_libraries(weft_test_hosts PUBLIC weft_test_command)
