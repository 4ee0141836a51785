weft_mpi_test(collective EVERY_ABI SOURCES broadcast_test.cpp buffers.cpp model_test.cpp promises_test.cpp unanimity_test.cpp)
# The model works through gigabytes.
set_source_files_properties(buffers.cpp model_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

weft_mpi_test(background SOURCES background_test.cpp neighbours_test.cpp
              JOBS 1-shm 2-shm 3-tcp 7-shm 7-mixed 16-mixed)

weft_mpi_program(deserted SOURCES deserted.cpp)
foreach(links IN ITEMS shm tcp)
  add_test(NAME deserted_collectives.${links}
           COMMAND weft run -n 4 --survive --links ${links} $<TARGET_FILE:deserted_standard>)
  set_tests_properties(deserted_collectives.${links} PROPERTIES TIMEOUT 60 LABELS mpi
                       PASS_REGULAR_EXPRESSION "(3 of 3 failed.*)(3 of 3 failed.*)(3 of 3 failed)")
endforeach()
