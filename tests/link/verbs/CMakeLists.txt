add_library(weft_fake_cards STATIC fake/fabric.cpp fake/manager.cpp fake/objects.cpp fake/traffic.cpp)
target_include_directories(weft_fake_cards PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_fake_cards PUBLIC weft_link_verbs)
target_compile_options(weft_fake_cards PRIVATE -O0)

add_library(verbs_stand_in MODULE fake/stand_in.cpp)
target_link_libraries(verbs_stand_in PRIVATE weft_fake_cards)

# As one test, since a process for each of its 500 cases would take longer than they do.
add_test(NAME link.every_pair_of_fake_cards COMMAND link_test --gtest_filter=*verbs_* --gtest_brief=1)
set_tests_properties(link.every_pair_of_fake_cards PROPERTIES TIMEOUT 600 LABELS core
                     ENVIRONMENT VERBS_TEST_DEVICES=fake FAIL_REGULAR_EXPRESSION "] 0 tests")
