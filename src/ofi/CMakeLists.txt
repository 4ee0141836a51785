# libweft-fi.so, the libfabric provider. It needs libfabric's headers, and not the library.
find_path(LIBFABRIC_HEADERS rdma/providers/fi_prov.h REQUIRED)

add_library(weft_ofi MODULE
  domain.cpp info.cpp letters.cpp memory_region.cpp provider.cpp station.cpp
  addressing/address_vector.cpp addressing/name.cpp addressing/shared_table.cpp
  endpoints/contexts.cpp endpoints/endpoint.cpp endpoints/handle.cpp endpoints/passive_endpoint.cpp endpoints/route.cpp
  queues/completion_queue.cpp queues/counter.cpp queues/event_queue.cpp queues/poll_set.cpp queues/waiting.cpp
  transfers/accesses.cpp transfers/mailbox.cpp transfers/messages.cpp transfers/sender.cpp)
target_include_directories(weft_ofi SYSTEM PRIVATE ${LIBFABRIC_HEADERS})
target_compile_definitions(weft_ofi PRIVATE WEFT_MAJOR=${PROJECT_VERSION_MAJOR} WEFT_MINOR=${PROJECT_VERSION_MINOR})
target_link_libraries(weft_ofi PRIVATE weft_joining)
weft_compile_as_source(weft_ofi)
# libfabric unloads its providers at exit, while a helper thread may still run.
target_link_options(weft_ofi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
if(NOT WEFT_SANITIZE)
  target_link_libraries(weft_ofi PRIVATE weft_own_runtime)
  target_link_options(weft_ofi PRIVATE LINKER:-z,defs)
endif()
set_target_properties(weft_ofi PROPERTIES OUTPUT_NAME weft-fi LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/lib/libfabric
                                          LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
