weft_mpi_program(limits SOURCES limits_test.cpp USES weft_harness_standard)
target_compile_options(limits_standard PRIVATE -O1)

foreach(links shm tcp)
  weft_mpi_job(limits.idle_wait limits_standard 3-${links} FILTER *.WaitingTwoSeconds*)
  weft_mpi_job(limits.million_sends limits_standard 2-${links} FILTER *.AMillionUnreceivedSends*)
  weft_mpi_job(limits.million_isends limits_standard 2-${links} FILTER *.AMillionUnreceivedIsends*)
  weft_mpi_job(limits.huge_message limits_standard 2-${links} FILTER *.AMessageAboveTwoGiB*)
  set_tests_properties(limits.huge_message.2-${links} PROPERTIES RESOURCE_LOCK four_gib_of_memory)
endforeach()
weft_mpi_job(limits.many_communicators limits_standard 3-mixed FILTER *.AHundredThousandCommunicators*)
weft_needs_room(limits.many_communicators.3-mixed)
weft_mpi_job(limits.copying_denied_later limits_standard 3-shm FILTER *.CopyingMayBeDenied*)

# The other suites again, as a container would confine them.
add_executable(deny_copying deny_copying.cpp)
target_include_directories(deny_copying PRIVATE ${PROJECT_SOURCE_DIR}/tests)
foreach(suite pt2pt collective)
  weft_mpi_job(limits.copying_denied.${suite} ${suite}_standard 3-shm UNDER deny_copying)
  weft_mpi_job(limits.small_dev_shm.${suite} ${suite}_standard 7-shm
               UNDER ${CMAKE_CURRENT_SOURCE_DIR}/small_dev_shm.sh)
endforeach()
