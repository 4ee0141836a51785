# Fortran is a thin layer of C++ over each ABI's C library. Only the modules need a Fortran compiler.
target_sources(weft_mpi PRIVATE representation.cpp section_type.cpp)

find_package(Python3 3.11 REQUIRED)
find_program(WEFT_FORTRAN NAMES ${CMAKE_Fortran_COMPILER} gfortran
             DOC "The gfortran that compiles the modules mpi and mpi_f08")
set(tables ${PROJECT_SOURCE_DIR}/src/mpi/abi)
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS ${tables}/generator/*.py ${tables}/table/*.txt modules/*.in)
add_custom_target(mpi_fortran_libraries)

# weft_companion(TARGET FOLDER NAME VERSION [OTHER_NAME...]): makes TARGET the library FOLDER/libNAME.so.VERSION in
# the stage. The loader sees that its other names are the same file, and loads it once.
function(weft_companion target folder name version)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  if(NOT WEFT_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:-z,defs)
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/${folder} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  foreach(other IN LISTS ARGN)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E create_symlink lib${name}.so.${version} ${WEFT_STAGE}/${folder}/lib${other}.so.${version})
  endforeach()
  add_dependencies(mpi_fortran_libraries ${target})
endfunction()

# weft_fortran_library(TARGET ABI C_LIBRARY SOURCE [GENERATED_FILE...])
function(weft_fortran_library target abi c_library source)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  list(TRANSFORM ARGN PREPEND ${made}/)
  add_custom_command(OUTPUT ${made}/handle_kinds.hpp ${made}/entry_points.cpp ${ARGN}
                     COMMAND Python3::Interpreter -B -m generator.fortran ${abi} ${made}
                     DEPENDS ${generator_inputs} WORKING_DIRECTORY ${tables}
                     COMMENT "Generating the ${abi} ABI's Fortran entry points")
  add_custom_target(${target}_sources DEPENDS ${made}/handle_kinds.hpp)
  add_dependencies(mpi_generated ${target}_sources)

  add_library(${target} SHARED ${made}/entry_points.cpp ${source}
              binding/callbacks.cpp binding/sentinels.cpp binding/text.cpp)
  add_dependencies(${target} ${target}_sources)
  target_include_directories(${target} PRIVATE ${made})
  target_link_libraries(${target} PRIVATE ${c_library})
endfunction()

weft_fortran_library(mpi_fortran_mpich mpich mpi_mpich peers/mpich.cpp)
weft_companion(mpi_fortran_mpich lib/weft/mpich mpifort 12 mpichfort)

weft_fortran_library(mpi_fortran_openmpi openmpi mpi_openmpi peers/openmpi.cpp)
weft_companion(mpi_fortran_openmpi lib/weft/openmpi mpi_mpifh 40 mpi_usempi_ignore_tkr mpi_usempif08)

# A C++ program that uses the C interface needs nothing from MPICH's C++ library, and little from Open MPI's.
foreach(name mpicxx mpichcxx)
  add_custom_command(TARGET mpi_fortran_mpich POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink libmpi.so.12 ${WEFT_STAGE}/lib/weft/mpich/lib${name}.so.12)
endforeach()
add_library(mpi_cxx_openmpi SHARED peers/openmpi_cxx.cpp)
weft_companion(mpi_cxx_openmpi lib/weft/openmpi mpi_cxx 40)

set(modules weft_mpi.f90 mpi.f90 mpi_f08.f90)
weft_fortran_library(mpi_fortran standard mpi_abi binding/standard.cpp mpif.h descriptor_entry_points.cpp ${modules})
target_sources(mpi_fortran PRIVATE binding/copies.cpp ${WEFT_STAGE}/include/mpif.h)
weft_companion(mpi_fortran lib weft_fortran 1)
file(CREATE_LINK ../../libweft_fortran.so.1 ${WEFT_STAGE}/lib/weft/standard/libweft_fortran.so.1 SYMBOLIC)

set(made ${CMAKE_CURRENT_BINARY_DIR}/standard)
add_custom_command(OUTPUT ${WEFT_STAGE}/include/mpif.h DEPENDS ${made}/mpif.h
                   COMMAND ${CMAKE_COMMAND} -E copy ${made}/mpif.h ${WEFT_STAGE}/include/mpif.h)

if(NOT WEFT_FORTRAN)
  message(WARNING "There is no gfortran, so Weft is built without the modules mpi and mpi_f08. "
                  "Programs that use mpif.h, or that were built with another MPI, still work.")
  return()
endif()

# A module's file holds all that it has from others, so weft_mpi.mod is not installed.
list(TRANSFORM modules PREPEND ${made}/)
add_custom_command(OUTPUT ${made}/weft_mpi.o ${WEFT_STAGE}/include/mpi.mod ${WEFT_STAGE}/include/mpi_f08.mod
  COMMAND ${WEFT_FORTRAN} -O2 -fPIC -c weft_mpi.f90
  COMMAND ${WEFT_FORTRAN} -fsyntax-only mpi.f90 mpi_f08.f90
  COMMAND ${CMAKE_COMMAND} -E copy mpi.mod mpi_f08.mod ${WEFT_STAGE}/include
  DEPENDS ${modules} WORKING_DIRECTORY ${made} COMMENT "Compiling the Fortran modules")
target_sources(mpi_fortran PRIVATE ${made}/weft_mpi.o ${made}/descriptor_entry_points.cpp binding/descriptors.cpp)

# Each Fortran compiler has its own, which the C++ compiler may not find.
execute_process(COMMAND ${WEFT_FORTRAN} -print-file-name=include/ISO_Fortran_binding.h
                OUTPUT_VARIABLE descriptor_header OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
target_compile_definitions(mpi_fortran PRIVATE WEFT_DESCRIPTOR_HEADER="${descriptor_header}")
