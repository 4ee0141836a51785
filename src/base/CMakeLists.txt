weft_library(base
  SOURCES biased_lock.cpp clock.cpp error.cpp fd.cpp futex.cpp key.cpp log.cpp poller.cpp settings.cpp
          shared_lock.cpp shared_memory.cpp unix_socket.cpp
  USES fmt::fmt tl::expected PkgConfig::sodium Threads::Threads)
target_compile_definitions(weft_base PUBLIC WEFT_VERSION="${PROJECT_VERSION}")
