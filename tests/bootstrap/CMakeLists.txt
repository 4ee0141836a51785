weft_test(bootstrap LABEL core SOURCES join_test.cpp protocol_test.cpp USES weft_bootstrap)
