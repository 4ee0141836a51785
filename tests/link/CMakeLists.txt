weft_test(link LABEL core SOURCES conformance_test.cpp handshake_test.cpp rig.cpp shm_test.cpp USES weft_sim)
