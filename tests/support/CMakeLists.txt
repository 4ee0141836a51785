add_library(weft_test_command STATIC command.cpp)
target_include_directories(weft_test_command PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(weft_test_command PRIVATE WEFT_STAGE="${WEFT_STAGE}")
target_link_libraries(weft_test_command PUBLIC weft_base)
