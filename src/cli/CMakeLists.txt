weft_library(cli
  SOURCES commands.cpp compile.cpp exec.cpp info.cpp other_command.cpp peers.cpp placement_options.cpp proxy.cpp
          run.cpp run_options.cpp bench/bench.cpp bench/reach.cpp bench/results.cpp bench/traffic.cpp
          doctor/doctor.cpp doctor/host_checks.cpp doctor/network_checks.cpp
          inspect/dot.cpp inspect/inspect.cpp inspect/json.cpp
  USES weft_launch weft_joining)
target_link_libraries(weft_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# These run once, and optimising their libraries' templates would only slow the build.
set_source_files_properties(info.cpp other_command.cpp proxy.cpp bench/results.cpp inspect/json.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft main.cpp)
target_link_libraries(weft PRIVATE weft_cli weft_own_runtime)
target_link_options(weft PRIVATE -static-libgcc)
add_dependencies(weft weft_audit)
set_target_properties(weft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WEFT_STAGE}/bin)

# One executable answers to all the usual names.
file(MAKE_DIRECTORY ${WEFT_STAGE}/bin)
foreach(name mpiexec mpirun mpicc mpicxx mpic++ mpifort mpif90 mpif77)
  file(CREATE_LINK weft ${WEFT_STAGE}/bin/${name} SYMBOLIC)
endforeach()
