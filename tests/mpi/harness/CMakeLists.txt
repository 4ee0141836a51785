# Tests that run inside an MPI job: see harness.hpp.

add_executable(run_job run_job.cpp)
target_link_libraries(run_job PRIVATE weft_test_command)

# Optimised, unlike the tests, which send gigabytes through it.
add_library(weft_payload STATIC payload.cpp)
target_include_directories(weft_payload PUBLIC ${PROJECT_SOURCE_DIR}/tests)

foreach(abi IN LISTS WEFT_MPI_ABIS)
  add_library(weft_harness_${abi} STATIC harness.cpp main.cpp)
  target_include_directories(weft_harness_${abi} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(weft_harness_${abi} PUBLIC ${WEFT_MPI_LIBRARY_${abi}} weft_payload GTest::gtest)
  weft_compile_as_test(weft_harness_${abi})
  add_dependencies(weft_harness_${abi} run_job)
endforeach()

# weft_mpi_job(NAME PROGRAM RANKS-LINKS [FILTER pattern] [UNDER command...]): the test NAME.RANKS-LINKS, which
# runs the target PROGRAM. LINKS is one of run_job.cpp's, and the test fails unless just those carried the data.
function(weft_mpi_job name program job)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "FILTER" "UNDER")
  string(REPLACE "-" ";" ranks_and_links ${job})
  list(TRANSFORM arg_FILTER PREPEND --gtest_filter=)
  add_test(NAME ${name}.${job}
           COMMAND ${arg_UNDER} $<TARGET_FILE:run_job> ${ranks_and_links} $<TARGET_FILE:${program}> ${arg_FILTER})
  set_tests_properties(${name}.${job} PROPERTIES TIMEOUT 180 LABELS mpi)
endfunction()

# weft_mpi_test(NAME SOURCES ... [JOBS RANKS-LINKS...] [EVERY_ABI]): the program NAME_standard, and a test for each
# job. With EVERY_ABI, there are also NAME_mpich and NAME_openmpi, and each of those runs one job.
function(weft_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EVERY_ABI" "" "SOURCES;JOBS")
  if(NOT arg_JOBS)
    set(arg_JOBS 1-shm 3-shm 3-tcp 3-mixed 7-shm 7-tcp 7-mixed 16-shm 16-tcp 16-mixed)
  endif()
  set(abis standard)
  if(arg_EVERY_ABI)
    set(abis ${WEFT_MPI_ABIS})
  endif()
  weft_mpi_program(${name} SOURCES ${arg_SOURCES} ABIS ${abis})
  foreach(abi IN LISTS abis)
    target_link_libraries(${name}_${abi} PRIVATE weft_harness_${abi})
    weft_compile_as_test(${name}_${abi})
    if(NOT abi STREQUAL standard)
      weft_mpi_job(${name}.${abi} ${name}_${abi} 3-mixed)
    endif()
  endforeach()
  foreach(job IN LISTS arg_JOBS)
    weft_mpi_job(${name} ${name}_standard ${job})
  endforeach()
endfunction()
