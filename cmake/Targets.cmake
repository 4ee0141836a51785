# weft_library(NAME SOURCES ... [USES ...]): the static library weft_NAME, one layer or part of one.
function(weft_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(weft_${name} STATIC ${arg_SOURCES})
  target_include_directories(weft_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weft_${name} PUBLIC ${arg_USES})
  weft_compile_as_source(weft_${name})
endfunction()

# The tests labelled `core`, which also run under the sanitizers.
add_custom_target(core_tests)

# weft_test(NAME SOURCES ... [USES ...] [LABEL label] [TIMEOUT seconds]): the GoogleTest program NAME_test.
function(weft_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL;TIMEOUT" "SOURCES;USES")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 60)
  endif()
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  if(arg_LABEL STREQUAL core)
    add_dependencies(core_tests ${name}_test)
  endif()
  weft_compile_as_test(${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT ${arg_TIMEOUT} LABELS ${arg_LABEL})
endfunction()

# weft_python_test(NAME [IMPORTS folder]): the unittest files test_*.py of this folder, a test each.
function(weft_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "IMPORTS" "")
  find_package(Python3 3.11 REQUIRED)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM module)
    add_test(NAME ${name}.${module} COMMAND Python3::Interpreter -B -m unittest ${module}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name}.${module} PROPERTIES TIMEOUT 180 LABELS ${name} SKIP_REGULAR_EXPRESSION "OK .skipped"
                         ENVIRONMENT "PYTHONPATH=${arg_IMPORTS};BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endfunction()

# weft_counts_as(JOBS TEST...): each takes so many of ctest's jobs. They go first: later, small tests would take every
# job that falls free, and these would run one by one at the very end.
function(weft_counts_as jobs)
  math(EXPR precedence "1000 * ${jobs}")
  set_tests_properties(${ARGN} PROPERTIES PROCESSORS ${jobs} COST ${precedence})
endfunction()

# weft_needs_room(TEST...): these make very many round trips, each of which waits for a core among busy tests.
function(weft_needs_room)
  weft_counts_as(4 ${ARGN})
endfunction()
