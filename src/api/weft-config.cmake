# find_package(Weft) gives the target Weft::weft.
if(NOT TARGET Weft::weft)
  # The Debian package links to this folder from where CMake looks.
  get_filename_component(_weft_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_weft_prefix "${_weft_prefix}/../../.." ABSOLUTE)
  add_library(Weft::weft SHARED IMPORTED)
  set_target_properties(Weft::weft PROPERTIES
    IMPORTED_LOCATION "${_weft_prefix}/lib/libweft.so.1"
    IMPORTED_SONAME libweft.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_weft_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
  unset(_weft_prefix)
endif()
