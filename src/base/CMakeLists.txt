weft_library(base
  SOURCES alarm.cpp beacon.cpp biased_lock.cpp clock.cpp error.cpp fd.cpp futex.cpp hex.cpp home_cpu.cpp key.cpp
          key_file.cpp listening_socket.cpp log.cpp poller.cpp process.cpp processor.cpp proxy_call.cpp reserve.cpp
          settings.cpp shared_lock.cpp shared_memory.cpp thread.cpp timer.cpp unix_socket.cpp
          net/interfaces.cpp net/keepalive.cpp net/lookup.cpp net/socket.cpp
  USES fmt::fmt tl::expected PkgConfig::sodium Threads::Threads)
target_compile_definitions(weft_base PUBLIC WEFT_VERSION="${PROJECT_VERSION}")

# Loading the shared C++ library and fmt adds much to the start of a small program. What links to
# this carries the parts of them that it needs, and so can have an operator new of its own.
add_library(weft_own_runtime OBJECT fmt_definitions.cpp)
if(NOT WEFT_SANITIZE)
  target_sources(weft_own_runtime PRIVATE own_allocation.cpp static_tls.cpp)
endif()
target_link_libraries(weft_own_runtime PRIVATE weft_base)
target_link_options(weft_own_runtime INTERFACE -static-libstdc++)
