weft_test(cli SOURCES build_systems_test.cpp commands_test.cpp run_options_test.cpp USES weft_cli weft_test_jobs nlohmann_json::nlohmann_json)
add_dependencies(cli_test mpi_abi)
