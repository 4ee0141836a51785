# This folder also builds by itself: cmake -S examples -B DIR -DCMAKE_PREFIX_PATH=WEFT_PREFIX
cmake_minimum_required(VERSION 3.25)
project(WeftExamples LANGUAGES CXX)

if(NOT TARGET Weft::weft)
  find_package(Weft 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)

foreach(example block_client block_server hash_table ping_pong shared_counter)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Weft::weft Threads::Threads)
endforeach()
