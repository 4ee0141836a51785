add_library(actor_main OBJECT actor/main.cpp)
add_executable(actor actor/bootstrap_steps.cpp)
target_link_libraries(actor PRIVATE actor_main weft_bootstrap)

add_library(weft_test_jobs STATIC jobs.cpp)
target_compile_definitions(weft_test_jobs PRIVATE WEFT_ACTORS="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(weft_test_jobs PRIVATE -O0)
target_link_libraries(weft_test_jobs PUBLIC weft_test_command GTest::gmock)
add_dependencies(weft_test_jobs weft)

weft_test(launch
  SOURCES director_test.cpp ending_test.cpp judge_test.cpp line_merger_test.cpp placement_test.cpp starting_test.cpp
          streams_test.cpp
  USES weft_cli weft_test_jobs)
add_dependencies(launch_test actor)

# MPI programs as users have them: built against Debian's own MPICH and Open MPI, and against our header.
add_executable(actor_standard actor/mpi_steps.cpp)
target_link_libraries(actor_standard PRIVATE actor_main mpi_abi)

if(CMAKE_CROSSCOMPILING)
  return()  # The rest needs the other MPIs, and a cross build runs only the tests of the core.
endif()

function(add_vendor_actors abi package library)
  pkg_check_modules(vendor_${abi} REQUIRED ${package})
  find_library(vendor_${abi}_library ${library} HINTS ${vendor_${abi}_LIBRARY_DIRS} REQUIRED)
  file(REAL_PATH ${vendor_${abi}_library} file)
  cmake_path(GET file PARENT_PATH folder)
  set(rpath LINKER:--disable-new-dtags LINKER:-rpath,${folder})

  add_library(steps_${abi} OBJECT actor/mpi_steps.cpp)
  target_include_directories(steps_${abi} SYSTEM PRIVATE ${vendor_${abi}_INCLUDE_DIRS})
  target_compile_definitions(steps_${abi} PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(steps_${abi} PUBLIC ${file})

  add_executable(actor_${abi})
  target_link_libraries(actor_${abi} PRIVATE actor_main steps_${abi})
  add_executable(actor_${abi}_rpath)
  target_link_libraries(actor_${abi}_rpath PRIVATE actor_main steps_${abi})
  target_link_options(actor_${abi}_rpath PRIVATE ${rpath})

  # Here only a library needs MPI, and it is the library that has the RPATH.
  add_library(solver_${abi} SHARED)
  target_link_libraries(solver_${abi} PRIVATE steps_${abi})
  target_link_options(solver_${abi} PRIVATE ${rpath})
  add_executable(actor_${abi}_library)
  target_link_libraries(actor_${abi}_library PRIVATE actor_main solver_${abi})

  add_dependencies(launch_mpi_test actor_${abi} actor_${abi}_rpath actor_${abi}_library)
  target_compile_definitions(launch_mpi_test PRIVATE VENDOR_${abi}="${file}")
endfunction()

weft_test(launch_mpi SOURCES mpi_failure_test.cpp redirect_test.cpp USES weft_test_jobs)
add_dependencies(launch_mpi_test actor_standard mpi_libraries)
add_vendor_actors(mpich mpich mpich)
add_vendor_actors(openmpi ompi-c mpi)

weft_test(hosts TIMEOUT 300
  SOURCES hosts/faults_test.cpp hosts/grapevine_test.cpp hosts/host_list_test.cpp hosts/running_test.cpp hosts/sites_test.cpp
  USES weft_launch weft_test_hosts weft_test_jobs)
set_source_files_properties(hosts/sites_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS WEFT_PRTERUN="${PROJECT_BINARY_DIR}/peers/openmpi/bin/prterun")
add_dependencies(hosts_test actor actor_standard actor_mpich actor_mpich_rpath actor_openmpi_rpath mpi_libraries)

include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)
weft_mpi_program(stuck SOURCES inspection/stuck.cpp)
target_compile_options(stuck_standard PRIVATE -g)
weft_test(inspection TIMEOUT 120
  SOURCES inspection/deadlocks_test.cpp inspection/inspect_test.cpp inspection/watch_test.cpp
  USES weft_bootstrap weft_test_hosts weft_test_jobs)
add_dependencies(inspection_test stuck actor actor_standard)

weft_test(census TIMEOUT 300 SOURCES hosts/census_test.cpp USES weft_launch weft_mpi weft_sim)

add_executable(hosts_scale hosts/scale.cpp)
target_compile_options(hosts_scale PRIVATE -O0)
target_link_libraries(hosts_scale PRIVATE weft_test_hosts weft_test_jobs)
add_dependencies(hosts_scale actor_standard)
