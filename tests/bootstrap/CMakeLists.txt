weft_test(bootstrap LABEL core SOURCES desk_test.cpp fields_test.cpp join_test.cpp protocol_test.cpp USES weft_bootstrap)
