# libweft.so.1, behind the headers in include/weft.
add_library(weft_api SHARED endpoint.cpp queue.cpp request.cpp task.cpp)
add_library(Weft::weft ALIAS weft_api)
target_include_directories(weft_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weft_api PRIVATE weft_exported weft_joining)
weft_compile_as_source(weft_api)
# The helper thread may outlive a dlclose, so the library stays loaded.
target_link_options(weft_api PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                     LINKER:-z,nodelete)
if(NOT WEFT_SANITIZE)
  target_link_libraries(weft_api PRIVATE weft_own_runtime)
  target_link_options(weft_api PRIVATE LINKER:-z,defs)
endif()
set_target_properties(weft_api PROPERTIES OUTPUT_NAME weft SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAGE}/lib
                                          LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

foreach(header abi.h memory.hpp request.hpp result.hpp weft.hpp)
  configure_file(${PROJECT_SOURCE_DIR}/include/weft/${header} ${WEFT_STAGE}/include/weft/${header} COPYONLY)
endforeach()
configure_file(weft.pc.in ${WEFT_STAGE}/lib/pkgconfig/weft.pc @ONLY)
# Under these names, find_package() takes both Weft and weft.
configure_file(weft-config.cmake ${WEFT_STAGE}/lib/cmake/Weft/weft-config.cmake COPYONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${WEFT_STAGE}/lib/cmake/Weft/weft-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
