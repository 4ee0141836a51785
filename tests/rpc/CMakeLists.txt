weft_test(rpc LABEL core SOURCES calls_test.cpp encoding_test.cpp faults_test.cpp USES weft_api Threads::Threads)

weft_test(block_example SOURCES example_test.cpp USES weft_api weft_test_command)
target_compile_definitions(block_example_test PRIVATE EXAMPLES="${PROJECT_BINARY_DIR}/examples")
add_dependencies(block_example_test block_client block_server)

# One process holds both ends, so it needs only one card. Bulk data then moves by the card's own reads and writes.
if(NOT WEFT_SANITIZE)
  add_dependencies(rpc_test verbs_stand_in)
  add_test(NAME rpc.on_e810 COMMAND ${PROJECT_SOURCE_DIR}/tests/link/verbs/on_fake_cards.sh
           $<TARGET_FILE:verbs_stand_in> e810_roce 0 $<TARGET_FILE:rpc_test> --gtest_filter=*/verbs)
  set_tests_properties(rpc.on_e810 PROPERTIES TIMEOUT 120 LABELS rpc ENVIRONMENT VERBS_TEST_DEVICES=fake
                       FAIL_REGULAR_EXPRESSION "] 0 tests")
endif()
