include(${PROJECT_SOURCE_DIR}/cmake/MpiPrograms.cmake)

add_subdirectory(harness)

add_subdirectory(collective)
add_subdirectory(communicator)
add_subdirectory(datatype)
add_subdirectory(environment)
add_subdirectory(errors)
add_subdirectory(info)
add_subdirectory(limits)
add_subdirectory(pt2pt)
add_subdirectory(reduction)
add_subdirectory(topology)
