# libweft-dat.so.2, the uDAPL provider that libdat2 loads, and the registry that names it.
find_library(DAT_LIBRARY dat2 REQUIRED)
add_library(weft_dat SHARED
  adapter.cpp connection.cpp endpoint.cpp events.cpp finder.cpp memory.cpp object.cpp provider.cpp receive_queue.cpp
  request_queue.cpp service_point.cpp shared_queue.cpp station.cpp switchboard.cpp transfers.cpp)
target_link_libraries(weft_dat PRIVATE weft_joining ${DAT_LIBRARY})
set_target_properties(weft_dat PROPERTIES OUTPUT_NAME weft-dat SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/lib
                                          LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
weft_compile_as_source(weft_dat)
set_source_files_properties(adapter.cpp PROPERTIES COMPILE_DEFINITIONS
  "WEFT_VERSION_MAJOR=${PROJECT_VERSION_MAJOR};WEFT_VERSION_MINOR=${PROJECT_VERSION_MINOR}")
# libdat2 unloads a provider with its last adapter, and the program may still hold handles into it.
target_link_options(weft_dat PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                     LINKER:-z,nodelete)
if(NOT WEFT_SANITIZE)
  target_link_libraries(weft_dat PRIVATE weft_own_runtime)
  target_link_options(weft_dat PRIVATE LINKER:-z,defs)
endif()

# A registry has no relative paths, so the installed one is written anew.
set(WEFT_DAT_VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(WEFT_DAT_PREFIX ${WEFT_STAGE})
configure_file(dat.conf.in ${WEFT_STAGE}/share/weft/dat.conf @ONLY)
install(CODE "
  set(WEFT_DAT_VERSION ${WEFT_DAT_VERSION})
  get_filename_component(WEFT_DAT_PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/dat.conf.in\" \"\$ENV{DESTDIR}\${WEFT_DAT_PREFIX}/share/weft/dat.conf\" @ONLY)")
