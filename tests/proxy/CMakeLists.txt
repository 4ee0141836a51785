# `weft proxy` and its clients as real processes. The link itself is tested in ../link.

add_executable(proxy_actor actor.cpp)
target_link_libraries(proxy_actor PRIVATE weft_api)
target_compile_options(proxy_actor PRIVATE -O0)

weft_test(proxy TIMEOUT 180 SOURCES command_test.cpp clients_test.cpp
          USES weft_fabric weft_test_hosts weft_test_jobs nlohmann_json::nlohmann_json)
target_compile_definitions(proxy_test PRIVATE ACTOR="$<TARGET_FILE:proxy_actor>"
  MPI_PROGRAMS="${PROJECT_BINARY_DIR}/tests/programs" VERBS_STAND_IN="$<TARGET_FILE:verbs_stand_in>")
add_dependencies(proxy_test weft-admin weft-mgmtd proxy_actor verbs_stand_in dynamic_actor_standard pt2pt_standard window_standard)

weft_mpi_job(one_sided one_sided_standard 2-proxy)
weft_needs_room(one_sided.2-proxy)
foreach(program IN ITEMS pt2pt window)
  weft_mpi_job(${program} ${program}_standard 3-proxy)
  weft_mpi_job(${program} ${program}_standard 3-proxied_verbs
    UNDER ${PROJECT_SOURCE_DIR}/tests/link/verbs/on_fake_cards.sh $<TARGET_FILE:verbs_stand_in> mlx5_roce 97)
endforeach()
