# The library of each ABI. Linking to one also gives that ABI's mpi.h.
set(WEFT_MPI_ABIS standard mpich openmpi)
set(WEFT_MPI_LIBRARY_standard mpi_abi)
set(WEFT_MPI_LIBRARY_mpich mpi_mpich)
set(WEFT_MPI_LIBRARY_openmpi mpi_openmpi)

# weft_mpi_program(NAME SOURCES ... [ABIS abi...] [USES ...]): for each ABI (by default the standard one), the
# target NAME_ABI, which is the program tests/programs/NAME_ABI in the build folder. The target NAME is all of them.
function(weft_mpi_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;ABIS;USES")
  if(NOT arg_ABIS)
    set(arg_ABIS standard)
  endif()
  add_custom_target(${name})
  foreach(abi IN LISTS arg_ABIS)
    add_executable(${name}_${abi} ${arg_SOURCES})
    target_include_directories(${name}_${abi} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name}_${abi} PRIVATE ${WEFT_MPI_LIBRARY_${abi}} ${arg_USES})
    target_compile_options(${name}_${abi} PRIVATE -O0)
    set_target_properties(${name}_${abi} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
    add_dependencies(${name}_${abi} weft)
    add_dependencies(${name} ${name}_${abi})
  endforeach()
endfunction()
