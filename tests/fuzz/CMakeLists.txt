# The fuzzers are programs in the `fuzz` preset. Other builds only know their sources, for the linter.
add_custom_target(fuzzers)

add_library(weft_fuzz_harness OBJECT EXCLUDE_FROM_ALL harness/confinement.cpp harness/fuzzer.cpp harness/puppets.cpp)
target_include_directories(weft_fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_fuzz_harness PUBLIC weft_link PkgConfig::sodium)
weft_compile_as_source(weft_fuzz_harness)

if(WEFT_SANITIZE MATCHES fuzzer)
  # Only the code under test guides the search.
  target_compile_options(weft_fuzz_harness PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

# weft_fuzzer(NAME [SOURCES ...] USES ...): the program NAME_fuzzer, from NAME.cpp.
function(weft_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}.cpp ${arg_SOURCES})
  target_link_libraries(${name}_fuzzer PRIVATE weft_fuzz_harness ${arg_USES})
  target_compile_definitions(${name}_fuzzer PRIVATE FUZZER=${name})  # So the linter does not join them.
  target_compile_options(${name}_fuzzer PRIVATE -fPIC)
  weft_compile_as_source(${name}_fuzzer)
  if(WEFT_SANITIZE MATCHES fuzzer)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=connect,--wrap=getaddrinfo)
    add_dependencies(fuzzers ${name}_fuzzer)
  endif()
endfunction()

weft_fuzzer(handshake USES weft_fabric)
weft_fuzzer(engine USES weft_sim)
weft_fuzzer(tcp USES weft_link_tcp)
weft_fuzzer(shm USES weft_link_shm)
weft_fuzzer(proxy USES weft_link_proxy)
weft_fuzzer(errands USES weft_fabric)
weft_fuzzer(verbs USES weft_fake_cards)
weft_fuzzer(files USES weft_launch)
weft_fuzzer(hosts USES weft_launch weft_joining)
weft_fuzzer(datatype USES weft_mpi)
weft_fuzzer(mpi USES weft_mpi)

# These take single files from libraries whose other files would only lengthen the build.
set(src ${PROJECT_SOURCE_DIR}/src)
weft_fuzzer(launcher SOURCES ${src}/cli/inspect/dot.cpp ${src}/cli/inspect/json.cpp
            USES weft_launch nlohmann_json::nlohmann_json)
weft_fuzzer(management SOURCES ${src}/cluster/daemon/registry.cpp ${src}/cluster/daemon/etcd_store.cpp
            USES weft_cluster_protocol nlohmann_json::nlohmann_json)

add_library(weft_fuzz_stage OBJECT EXCLUDE_FROM_ALL harness/stage.cpp)
target_link_libraries(weft_fuzz_stage PUBLIC weft_fuzz_harness weft_fabric)
weft_compile_as_source(weft_fuzz_stage)
weft_fuzzer(rpc USES weft_fuzz_stage weft_rpc)
weft_fuzzer(libfabric SOURCES $<TARGET_OBJECTS:weft_ofi> USES weft_fuzz_stage)
weft_fuzzer(udapl SOURCES $<TARGET_OBJECTS:weft_dat> USES weft_fuzz_stage ${DAT_LIBRARY})

# Other sanitized builds leave the upper layers unoptimised. So does this one with the bulk of MPI.
if(WEFT_SANITIZE MATCHES fuzzer)
  foreach(library bootstrap launch cluster_protocol rpc ofi dat)
    target_compile_options(weft_${library} PRIVATE -O1)
  endforeach()
  file(GLOB datatype_sources ${src}/mpi/datatype/*.cpp)
  set_property(SOURCE ${datatype_sources} TARGET_DIRECTORY weft_mpi APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()
