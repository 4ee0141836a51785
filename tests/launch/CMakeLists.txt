add_executable(launch_actor actor.cpp)
target_link_libraries(launch_actor PRIVATE weft_bootstrap)
target_compile_options(launch_actor PRIVATE -O0)
