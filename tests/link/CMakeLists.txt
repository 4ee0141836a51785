add_library(weft_link_rig STATIC rig.cpp proxy/host.cpp verbs/kinds.cpp)
target_link_libraries(weft_link_rig PUBLIC weft_fabric weft_sim weft_fake_cards GTest::gtest)
target_compile_options(weft_link_rig PRIVATE -O0)

weft_test(link LABEL core SOURCES conformance_test.cpp handshake_test.cpp shm_test.cpp
          proxy/attributes_test.cpp proxy/isolation_test.cpp
          tcp/relay.cpp tcp/replay_buffer_test.cpp tcp/resuming_test.cpp tcp/search_test.cpp USES weft_link_rig)

add_subdirectory(verbs)
