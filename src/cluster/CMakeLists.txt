pkg_check_modules(daemon REQUIRED IMPORTED_TARGET libcurl libmicrohttpd sqlite3 tomlplusplus)

# Nothing here is on a short path, and most of it is templates of the standard library.
if(NOT WEFT_SANITIZE)
  add_compile_options(-Og)
endif()

weft_library(cluster_protocol SOURCES follower.cpp protocol.cpp USES weft_base)
target_include_directories(weft_cluster_protocol PUBLIC ${PROJECT_SOURCE_DIR}/include)

# Part of libweft.so.1, behind weft/cluster.hpp.
weft_library(cluster SOURCES abi.cpp member.cpp USES weft_cluster_protocol weft_exported)
target_link_libraries(weft_api PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,weft_cluster>)

weft_library(cluster_console SOURCES commands/arguments.cpp commands/console.cpp USES weft_api weft_cluster_protocol)
target_link_libraries(weft_cluster_console PRIVATE CLI11::CLI11)

weft_library(cluster_daemon
  SOURCES daemon/address.cpp daemon/candidate.cpp daemon/etcd_gateway.cpp daemon/etcd_store.cpp daemon/metrics.cpp
          daemon/metrics_port.cpp daemon/office.cpp daemon/options.cpp daemon/registry.cpp daemon/service.cpp
          daemon/sqlite_store.cpp
  USES weft_cluster_console)
target_link_libraries(weft_cluster_daemon PRIVATE weft_fabric PkgConfig::daemon nlohmann_json::nlohmann_json)

# `weft` execs these, so that it does not load their libraries itself.
add_executable(weft-mgmtd daemon/main.cpp)
target_link_libraries(weft-mgmtd PRIVATE weft_cluster_daemon)
add_executable(weft-admin commands/admin.cpp commands/agent.cpp commands/listing.cpp commands/main.cpp)
target_link_libraries(weft-admin PRIVATE weft_cluster_console nlohmann_json::nlohmann_json)
foreach(program weft-mgmtd weft-admin)
  weft_compile_as_source(${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WEFT_STAGE}/libexec/weft
                                              BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../../lib)
endforeach()
set_source_files_properties(commands/arguments.cpp commands/listing.cpp daemon/etcd_store.cpp daemon/options.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
# These use the core's Result and Error, whose names the public ones have too.
set_source_files_properties(abi.cpp daemon/address.cpp daemon/metrics_port.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It alone needs libweft, which a user of the protocol's messages may not have.
set_source_files_properties(follower.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(header cluster.hpp cluster/abi.h)
  configure_file(${PROJECT_SOURCE_DIR}/include/weft/${header} ${WEFT_STAGE}/include/weft/${header} COPYONLY)
endforeach()
foreach(file mgmtd.toml weft-mgmtd.service)
  configure_file(daemon/${file} ${WEFT_STAGE}/share/weft/${file} COPYONLY)
endforeach()
