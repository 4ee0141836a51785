weft_library(link SOURCES capabilities.cpp greeter.cpp handshake.cpp USES weft_base)
weft_library(link_self SOURCES self/self_link.cpp USES weft_link)
weft_library(link_proxy SOURCES proxy/agent.cpp proxy/proxy_link.cpp proxy/relay.cpp proxy/tube.cpp USES weft_link)
weft_library(link_shm SOURCES shm/segment.cpp shm/shm_connection.cpp shm/shm_link.cpp USES weft_link)
weft_library(link_tcp
  SOURCES tcp/inquiry.cpp tcp/line.cpp tcp/replay_buffer.cpp tcp/search.cpp tcp/tcp_connection.cpp tcp/tcp_link.cpp
  USES weft_link)

# Only the headers of rdma-core are needed to build. Its libraries are loaded on a host that has a device.
find_path(WEFT_RDMA_HEADERS rdma/rdma_cma.h REQUIRED)
weft_library(link_verbs
  SOURCES verbs/adapter.cpp verbs/calls.cpp verbs/directory.cpp verbs/hub.cpp verbs/iwarp.cpp verbs/limits.cpp
          verbs/mapping_watch.cpp verbs/memory.cpp verbs/port.cpp verbs/queue_pair.cpp verbs/receives.cpp
          verbs/sender.cpp verbs/session.cpp verbs/transfers.cpp verbs/verbs_connection.cpp verbs/verbs_link.cpp
  USES weft_link ${CMAKE_DL_LIBS})
target_include_directories(weft_link_verbs SYSTEM PUBLIC ${WEFT_RDMA_HEADERS})
