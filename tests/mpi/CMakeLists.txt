include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)

add_subdirectory(datatype)
add_subdirectory(reduction)
