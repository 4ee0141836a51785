weft_test(bootstrap LABEL core SOURCES fields_test.cpp join_test.cpp protocol_test.cpp USES weft_bootstrap)
