# One library for each ABI: its own entry points, made from the tables, over the one weft_mpi.
find_package(Python3 3.11 REQUIRED)
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS generator/*.py table/*.txt *.h.in)

# weft_mpi_library(TARGET ABI FOLDER NAME VERSION [SOURCE...]): FOLDER/libNAME.so.VERSION in the stage.
# What links to TARGET also gets that ABI's mpi.h.
function(weft_mpi_library target abi folder name version)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(generated ${made}/include/mpi.h ${made}/families.hpp ${made}/entry_points.cpp
                ${made}/predefined_handles.cpp)
  add_custom_command(OUTPUT ${generated} COMMAND Python3::Interpreter -B -m generator ${abi} ${made}
                     DEPENDS ${generator_inputs} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMENT "Generating the ${abi} ABI's entry points")
  configure_file(mpi-ext.h ${made}/include/mpi-ext.h COPYONLY)
  add_custom_target(${target}_sources DEPENDS ${generated})
  add_dependencies(mpi_generated ${target}_sources)

  add_library(${target} SHARED ${generated} ${ARGN}
    entry/buffers.cpp entry/call.cpp entry/fortran.cpp entry/handles.cpp entry/keyvals.cpp entry/numbering.cpp
    entry/symbols.cpp entry/type_arguments.cpp entry/values.cpp)
  add_dependencies(${target} ${target}_sources)
  target_include_directories(${target} SYSTEM PUBLIC ${made}/include)
  target_include_directories(${target} PRIVATE ${made} ${abi})
  weft_compile_as_source(${target})
  target_link_libraries(${target} PRIVATE weft_mpi)
  if(NOT WEFT_SANITIZE)
    # libgcc stays shared: an exception from a program's callback needs the one unwinder.
    target_link_libraries(${target} PRIVATE weft_own_runtime)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  # No -Bsymbolic: a program has its own copies of Open MPI's handles, and the library must use those.
  # The helper thread may outlive a dlclose, so the library stays loaded.
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                        LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/${folder} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_dependencies(mpi_libraries ${target})
endfunction()

add_custom_target(mpi_generated)
add_custom_target(mpi_libraries)
weft_mpi_library(mpi_abi standard lib mpi_abi 1)
weft_mpi_library(mpi_mpich mpich lib/weft/mpich mpi 12 mpich/symbols.cpp)
weft_mpi_library(mpi_openmpi openmpi lib/weft/openmpi mpi 40 openmpi/affinity.cpp openmpi/symbols.cpp)

# Debian's name for MPICH. The loader sees that both names are one file, and loads it once.
add_custom_command(TARGET mpi_mpich POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink libmpi.so.12 ${WEFT_STAGE}/lib/weft/mpich/libmpich.so.12)

add_custom_command(OUTPUT ${WEFT_STAGE}/include/mpi.h
  DEPENDS mpi_abi_sources ${CMAKE_CURRENT_BINARY_DIR}/standard/include/mpi.h
  COMMAND ${CMAKE_COMMAND} -E copy standard/include/mpi.h ${WEFT_STAGE}/include/mpi.h)
configure_file(mpi-ext.h ${WEFT_STAGE}/include/mpi-ext.h COPYONLY)
add_custom_target(mpi_header DEPENDS ${WEFT_STAGE}/include/mpi.h)
add_dependencies(mpi_abi mpi_header)
