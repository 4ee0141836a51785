# Parsing the standard library and GoogleTest is half of the build's time, so it is done once.

# A file with flags of its own just parses the headers itself.
set(CMAKE_PCH_WARN_INVALID OFF)
# Clang would stop at such a file instead. They differ only in optimisation, so it may use the headers as they are.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-validate-pch -Xclang -fno-pch-timestamp>")

set(WEFT_COMMON_HEADERS <algorithm> <array> <atomic> <chrono> <deque> <functional> <map> <memory> <mutex> <optional>
                        <set> <span> <string> <unordered_map> <unordered_set> <vector>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")

function(weft_precompiled_headers name)
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(${name} PRIVATE ${WEFT_COMMON_HEADERS} ${ARGN})
endfunction()

weft_precompiled_headers(headers_for_sources <fmt/core.h> <tl/expected.hpp>)
target_link_libraries(headers_for_sources PRIVATE fmt::fmt tl::expected)

function(weft_compile_as_source target)
  target_precompile_headers(${target} REUSE_FROM headers_for_sources)
endfunction()

# Optimising test bodies triples their build time and tests nothing more.
set(WEFT_TEST_FLAGS -O0 -fPIC)
if(NOT WEFT_SANITIZE)
  list(APPEND WEFT_TEST_FLAGS -g0)
endif()

function(weft_compile_as_test target)
  if(NOT TARGET headers_for_tests)
    weft_precompiled_headers(headers_for_tests <random> <gmock/gmock.h> <gtest/gtest.h>)
    target_link_libraries(headers_for_tests PRIVATE GTest::gtest)
    target_compile_options(headers_for_tests PRIVATE ${WEFT_TEST_FLAGS})
  endif()
  target_compile_options(${target} PRIVATE ${WEFT_TEST_FLAGS})
  target_precompile_headers(${target} REUSE_FROM headers_for_tests)
endfunction()
