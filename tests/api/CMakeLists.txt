weft_test(api LABEL core
  SOURCES endpoint_test.cpp meeting_test.cpp ../fabric/remote/scarcity.cpp
  USES weft_api Threads::Threads)

weft_test(examples TIMEOUT 180 SOURCES examples_test.cpp USES weft_test_command)
target_compile_definitions(examples_test PRIVATE
  EXAMPLES="${PROJECT_BINARY_DIR}/examples" EXAMPLE_SOURCES="${PROJECT_SOURCE_DIR}/examples"
  CMAKE="${CMAKE_COMMAND}" COMPILER="${CMAKE_CXX_COMPILER}")
add_dependencies(examples_test weft hash_table ping_pong shared_counter)

weft_test(silence SOURCES silence_test.cpp USES weft_api Threads::Threads)
