weft_library(cli SOURCES placement_options.cpp run_options.cpp USES weft_launch)

add_executable(weft main.cpp run.cpp)
target_link_libraries(weft PRIVATE weft_cli)
set_target_properties(weft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WEFT_STAGE}/bin)

# One executable answers to all the usual names.
file(MAKE_DIRECTORY ${WEFT_STAGE}/bin)
foreach(name mpiexec mpirun)
  file(CREATE_LINK weft ${WEFT_STAGE}/bin/${name} SYMBOLIC)
endforeach()
