# Part of libweft.so.1, behind weft/rpc.hpp.
weft_library(rpc SOURCES abi.cpp client.cpp server.cpp station.cpp USES weft_exported weft_joining)
target_link_libraries(weft_api PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,weft_rpc>)

foreach(header rpc.hpp rpc/abi.h rpc/client.hpp rpc/encoding.hpp rpc/method.hpp rpc/server.hpp rpc/task.hpp)
  configure_file(${PROJECT_SOURCE_DIR}/include/weft/${header} ${WEFT_STAGE}/include/weft/${header} COPYONLY)
endforeach()
