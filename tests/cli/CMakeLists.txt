weft_test(cli SOURCES commands_test.cpp run_options_test.cpp USES weft_cli weft_test_jobs nlohmann_json::nlohmann_json)
