# The man pages, the completion and the two packages.

if(CMAKE_CROSSCOMPILING)
  message(STATUS "The man pages and the completion come from running weft, so a cross build has none")
else()
  find_package(Python3 3.11 REQUIRED)
  set(completion ${WEFT_STAGE}/share/bash-completion/completions/weft)
  add_custom_command(OUTPUT ${completion} ${WEFT_STAGE}/share/man/man1/weft.1.gz
    COMMAND Python3::Interpreter -B manual.py man ${WEFT_STAGE} ${WEFT_STAGE}/share/man/man1
    COMMAND Python3::Interpreter -B manual.py completion ${WEFT_STAGE} ${completion}
    DEPENDS weft weft-admin weft-mgmtd manual.py command_line.py completion.sh
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "Generating the man pages and the completion")
  add_custom_target(manual ALL DEPENDS ${completion})
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME weft)
set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Weft project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MPI and messaging for HPC and storage clusters")
set(CPACK_PACKAGE_DESCRIPTION
"Weft moves messages, remote memory and atomics between processes, over shared
memory, TCP and RDMA. It has MPI 5.0, and runs programs that were built for
MPICH, Open MPI or the standard ABI unchanged. It also has a C++ API, RPC,
providers for libfabric and uDAPL, and a cluster management daemon.")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/prefix.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish_tree.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What Weft loads or runs only when it needs to, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libhwloc15)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, gfortran, ibverbs-providers, libibverbs1, librdmacm1, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, binutils, libfabric1, libpmix2")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm)
  configure_file(debian/${script}.sh ${script} COPYONLY)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/${script})
endforeach()
include(CPack)
