weft_test(link LABEL core SOURCES conformance_test.cpp handshake_test.cpp rig.cpp shm_test.cpp
          tcp/relay.cpp tcp/replay_buffer_test.cpp tcp/resuming_test.cpp tcp/search_test.cpp USES weft_sim)
