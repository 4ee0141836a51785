weft_test(fabric LABEL core SOURCES real_links_test.cpp USES weft_fabric)
