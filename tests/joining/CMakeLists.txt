weft_test(joining LABEL core SOURCES cards_test.cpp USES weft_joining)
