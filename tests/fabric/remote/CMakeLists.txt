weft_test(remote LABEL core
  SOURCES access_test.cpp arena.cpp failure_test.cpp lone_put_test.cpp scarcity.cpp stress_test.cpp
  USES weft_sim)
