weft_mpi_test(one_sided SOURCES epochs_test.cpp model_test.cpp windows.cpp JOBS 1-shm 2-shm 5-shm 3-tcp 5-mixed)
weft_mpi_test(window SOURCES window_test.cpp windows.cpp JOBS 1-shm 4-shm 3-tcp 5-mixed EVERY_ABI)

weft_mpi_test(unattended SOURCES progress_test.cpp windows.cpp JOBS 2-shm 2-tcp 8-mixed)
weft_needs_room(unattended.2-tcp unattended.8-mixed)

weft_mpi_program(lock_holder SOURCES lock_holder.cpp)
weft_test(lock_death LABEL mpi SOURCES death_test.cpp USES weft_test_jobs)
target_compile_definitions(lock_death_test PRIVATE LOCK_HOLDER="$<TARGET_FILE:lock_holder_standard>")
add_dependencies(lock_death_test lock_holder)

# The preset tsan builds this program too, and runs the tests with its label.
weft_mpi_program(thread_stress SOURCES thread_stress.cpp)
add_dependencies(thread_stress run_job)
foreach(run IN ITEMS "threads 3 shm" "threads 3 tcp" "threads 5 mixed" "accumulates 32 mixed")
  string(REGEX MATCH "(.*) (.*) (.*)" run ${run})
  set(name thread_stress.${CMAKE_MATCH_1}.${CMAKE_MATCH_2}-${CMAKE_MATCH_3})
  add_test(NAME ${name}
           COMMAND run_job ${CMAKE_MATCH_2} ${CMAKE_MATCH_3} $<TARGET_FILE:thread_stress_standard> ${CMAKE_MATCH_1})
  set_tests_properties(${name} PROPERTIES TIMEOUT 180 LABELS "mpi;threads")
  weft_counts_as(2 ${name})
endforeach()
