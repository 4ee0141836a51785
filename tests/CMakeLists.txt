find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(bench)
add_subdirectory(scripts)
add_subdirectory(fabric)
add_subdirectory(launch)
