add_library(weft_fake_cards STATIC fake/fabric.cpp fake/manager.cpp fake/objects.cpp fake/traffic.cpp)
target_include_directories(weft_fake_cards PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_fake_cards PUBLIC weft_link_verbs)
target_compile_options(weft_fake_cards PRIVATE -O0)

add_library(verbs_stand_in MODULE fake/stand_in.cpp)
target_link_libraries(verbs_stand_in PRIVATE weft_fake_cards)

# One thread drives all that follows, so ThreadSanitizer would find nothing.
if(WEFT_SANITIZE MATCHES thread)
  return()
endif()

add_library(weft_verbs_errand STATIC errand.cpp)
target_link_libraries(weft_verbs_errand PUBLIC weft_link_rig)
target_compile_options(weft_verbs_errand PRIVATE -O0)
add_executable(verbs_peer peer.cpp)
target_link_libraries(verbs_peer PRIVATE weft_verbs_errand)
target_compile_options(verbs_peer PRIVATE -O0)

weft_test(verbs LABEL core TIMEOUT 180 SOURCES ending_test.cpp memory_test.cpp resuming_test.cpp
          USES weft_verbs_errand weft_test_command seccomp)
target_compile_definitions(verbs_test PRIVATE VERBS_PEER="$<TARGET_FILE:verbs_peer>")
add_dependencies(verbs_test verbs_peer)

weft_test(verbs_fitting SOURCES fitting_test.cpp USES weft_link_rig weft_test_command)
target_compile_definitions(verbs_fitting_test PRIVATE VERBS_STAND_IN="$<TARGET_FILE:verbs_stand_in>")
add_dependencies(verbs_fitting_test verbs_stand_in weft)

# As one test, since a process for each of its 500 cases would take longer than they do.
add_test(NAME link.every_pair_of_fake_cards COMMAND link_test --gtest_filter=*verbs_* --gtest_brief=1)
set_tests_properties(link.every_pair_of_fake_cards PROPERTIES TIMEOUT 600 LABELS core
                     ENVIRONMENT VERBS_TEST_DEVICES=fake FAIL_REGULAR_EXPRESSION "] 0 tests")

# What tests/guest/checks.sh runs, apart from the sanitized build's verbs_test.
add_custom_target(guest_programs)
add_dependencies(guest_programs link_test run_job weft mpi_libraries pt2pt_standard matching_standard
                 collective_standard one_sided_standard window_standard)
