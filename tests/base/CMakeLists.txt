weft_test(base LABEL core SOURCES data_test.cpp gamble_test.cpp listening_socket_test.cpp net_test.cpp
          proxy_call_test.cpp reserve_test.cpp settings_test.cpp shared_lock_test.cpp system_test.cpp yields_test.cpp
          USES weft_sim)
