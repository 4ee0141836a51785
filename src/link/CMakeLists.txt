weft_library(link SOURCES capabilities.cpp greeter.cpp handshake.cpp USES weft_base)
weft_library(link_self SOURCES self/self_link.cpp USES weft_link)
weft_library(link_shm SOURCES shm/segment.cpp shm/shm_connection.cpp shm/shm_link.cpp USES weft_link)
weft_library(link_tcp
  SOURCES tcp/inquiry.cpp tcp/line.cpp tcp/replay_buffer.cpp tcp/search.cpp tcp/tcp_connection.cpp tcp/tcp_link.cpp
          tcp/ticker.cpp
  USES weft_link)
