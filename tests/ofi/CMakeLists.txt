pkg_check_modules(libfabric REQUIRED IMPORTED_TARGET libfabric)
# conda-forge's MPICH, which brings libfabric 2.
set(conda ${PROJECT_BINARY_DIR}/peers/mpich)

weft_test(ofi
  SOURCES accesses_test.cpp connections_test.cpp messages_test.cpp objects_test.cpp party.cpp
  USES PkgConfig::libfabric weft_test_hosts Threads::Threads)
add_dependencies(ofi_test weft_ofi)

weft_test(ofi_programs LABEL ofi TIMEOUT 180 SOURCES programs_test.cpp USES weft_test_hosts)
target_compile_definitions(ofi_programs_test PRIVATE
  CONDA="${conda}" PROVIDER_TESTS="$<TARGET_FILE:ofi_test>" MPI_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/mpich_program")
add_dependencies(ofi_programs_test ofi_test)

if(EXISTS ${conda}/include/mpi.h)
  add_executable(mpich_program mpich_program.cpp)
  target_include_directories(mpich_program SYSTEM PRIVATE ${conda}/include)
  target_compile_definitions(mpich_program PRIVATE MPICH_SKIP_MPICXX)
  target_compile_options(mpich_program PRIVATE -O0)
  target_link_libraries(mpich_program PRIVATE ${conda}/lib/libmpi.so.12)
  target_link_options(mpich_program PRIVATE LINKER:--allow-shlib-undefined)
  add_dependencies(ofi_programs_test mpich_program)
endif()
