add_subdirectory(datatype)
add_subdirectory(reduction)
