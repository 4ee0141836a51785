include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)

weft_mpi_program(chaos_rank SOURCES rank.cpp)
target_compile_options(chaos_rank_standard PRIVATE -O1)

add_executable(chaos campaign.cpp busy_job.cpp)
target_link_libraries(chaos PRIVATE weft_test_hosts)
target_compile_definitions(chaos PRIVATE CHAOS_RANK="$<TARGET_FILE:chaos_rank_standard>")
add_dependencies(chaos chaos_rank)

add_test(NAME chaos.short COMMAND chaos 1 48 6)
set_tests_properties(chaos.short PROPERTIES TIMEOUT 240 LABELS chaos SKIP_RETURN_CODE 77)
weft_counts_as(2 chaos.short)

weft_test(networks LABEL chaos SOURCES networks_test.cpp busy_job.cpp USES weft_test_hosts weft_link TIMEOUT 120)
target_compile_definitions(networks_test PRIVATE CHAOS_RANK="$<TARGET_FILE:chaos_rank_standard>")
add_dependencies(networks_test chaos_rank)
