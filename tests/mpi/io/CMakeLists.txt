weft_mpi_test(file SOURCES file_test.cpp files.cpp JOBS 1-shm 4-shm 3-tcp EVERY_ABI)

weft_mpi_program(file_access SOURCES access_test.cpp closing_test.cpp files.cpp lane_test.cpp model_test.cpp
                 USES weft_harness_standard)
foreach(job 1-shm 4-shm 3-tcp 6-mixed)
  weft_mpi_job(file_access file_access_standard ${job} FILTER -FullDisk.*)
endforeach()
weft_mpi_job(file_access.full_disk file_access_standard 4-shm FILTER FullDisk.*
             UNDER ${PROJECT_SOURCE_DIR}/tests/mpi/limits/small_dev_shm.sh)
