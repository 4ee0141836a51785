# A sanitizer keeps freed memory back.
if(WEFT_SANITIZE)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)

weft_mpi_program(soak SOURCES gauges.cpp soak.cpp traffic.cpp USES weft_api)
target_compile_options(soak_standard PRIVATE -O2)

add_test(NAME soak.short COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} 3)
add_test(NAME soak.notices_leaks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} 0.1 leak)
set_tests_properties(soak.short soak.notices_leaks PROPERTIES TIMEOUT 120 LABELS soak)
set_tests_properties(soak.notices_leaks PROPERTIES PASS_REGULAR_EXPRESSION
  "heap[^\n]*GROWN\n[^\n]*resident[^\n]*GROWN\n[^\n]*descriptors[^\n]*GROWN\n[^\n]*mappings[^\n]*GROWN")
