weft_mpi_program(dynamic_actor SOURCES actor.cpp connecting_parts.cpp spawning_parts.cpp)
weft_test(dynamic LABEL mpi TIMEOUT 300 SOURCES dynamic_test.cpp USES weft_fabric weft_test_command weft_test_hosts)
target_compile_definitions(dynamic_test PRIVATE ACTOR="$<TARGET_FILE:dynamic_actor_standard>")
add_dependencies(dynamic_test dynamic_actor)
