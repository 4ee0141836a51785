weft_library(launch
  SOURCES director.cpp ending.cpp environment.cpp io.cpp judge.cpp launch.cpp loop.cpp rank_variables.cpp resources.cpp
          signals.cpp site.cpp source_lines.cpp spawn.cpp supervisor.cpp switchboard.cpp wrapped_process.cpp
          hosts/agent.cpp hosts/allocation.cpp hosts/fleet.cpp hosts/host_list.cpp hosts/invitation.cpp
          hosts/layout.cpp hosts/shells.cpp hosts/tunnel.cpp
          placement/cpus.cpp placement/placement.cpp placement/plan.cpp placement/topology.cpp
          redirect/elf.cpp redirect/redirect.cpp
          streams/input.cpp streams/line_merger.cpp streams/output.cpp
  USES weft_bootstrap ${CMAKE_DL_LIBS})
# Only its headers: the library is loaded when a job needs it.
target_include_directories(weft_launch SYSTEM PRIVATE ${hwloc_INCLUDE_DIRS})

add_library(weft_audit MODULE redirect/audit.cpp redirect/freestanding.cpp redirect/static_tls.cpp)
target_include_directories(weft_audit PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Nothing here may call into a library, whatever flags the rest of the tree is built with.
target_compile_options(weft_audit PRIVATE -O2 -fno-builtin -fno-exceptions -fno-stack-protector -fno-sanitize=all
                                          -fno-profile-arcs -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(weft_audit PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined
                                       LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/redirect/audit.map)
set_target_properties(weft_audit PROPERTIES OUTPUT_NAME weft-audit LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/lib/weft)

# On a search path, lib itself would also put whatever else is installed there ahead of the user's choice.
file(MAKE_DIRECTORY ${WEFT_STAGE}/lib/weft/standard)
file(CREATE_LINK ../../libmpi_abi.so.1 ${WEFT_STAGE}/lib/weft/standard/libmpi_abi.so.1 SYMBOLIC)
