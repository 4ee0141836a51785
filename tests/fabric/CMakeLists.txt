weft_test(fabric LABEL core
  SOURCES ending_test.cpp forgetting_test.cpp matching_test.cpp outbox_test.cpp port_test.cpp
          progress_test.cpp protocol_test.cpp proxy_answers_test.cpp revoking_test.cpp route_chooser_test.cpp
          shared_copy_test.cpp yielding_test.cpp
  USES weft_sim)
add_subdirectory(remote)
