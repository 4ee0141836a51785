# The daemon is built under one sanitizer only, which is the one that finds its kind of fault.
if(WEFT_SANITIZE MATCHES thread)
  set(label cluster)
else()
  set(label core)
endif()

add_library(weft_test_daemon STATIC daemon.cpp)
target_link_libraries(weft_test_daemon PUBLIC weft_cluster_daemon weft_test_command GTest::gmock)
weft_compile_as_test(weft_test_daemon)
add_dependencies(weft_test_daemon weft weft-admin weft-mgmtd)

weft_test(cluster LABEL ${label} TIMEOUT 180 SOURCES commands_test.cpp etcd_test.cpp follower_test.cpp office_test.cpp registry_test.cpp store_test.cpp
          USES weft_test_daemon)
target_compile_definitions(cluster_test PRIVATE VERBS_STAND_IN="$<TARGET_FILE:verbs_stand_in>")
add_dependencies(cluster_test verbs_stand_in)

weft_test(cluster_scale TIMEOUT 180 SOURCES crowd_test.cpp failover_test.cpp USES weft_test_daemon weft_test_hosts)

if(NOT WEFT_SANITIZE)
  add_dependencies(guest_programs cluster_test rpc_test)
endif()
