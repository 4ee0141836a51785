# The simulated link, and engines that run on it in one thread.
add_library(weft_sim STATIC cluster.cpp message.cpp native_queue.cpp network.cpp sim_connection.cpp sim_link.cpp)
target_include_directories(weft_sim PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_sim PUBLIC weft_fabric)
