weft_library(bootstrap
  SOURCES call_page.cpp channel.cpp join.cpp launched_job.cpp messages.cpp
          foreign/foreign_job.cpp foreign/grapevine.cpp foreign/lookout.cpp foreign/pmi.cpp foreign/pmix.cpp
          inspection/deadlock_watch.cpp inspection/desk.cpp inspection/findings.cpp inspection/inspector.cpp
          inspection/own_process.cpp inspection/ranks.cpp inspection/report.cpp inspection/wait_graph.cpp
          inspection/wording.cpp
          lines/gate.cpp lines/line.cpp
  USES weft_base ${CMAKE_DL_LIBS})
# Only its headers: the library is loaded when a PMIx launcher has started the job.
list(TRANSFORM pmix_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_flags)
list(REMOVE_ITEM pmix_flags -isystem/usr/include)
set_source_files_properties(foreign/pmix.cpp PROPERTIES COMPILE_OPTIONS "${pmix_flags}")
# Every program loads these, and next to none runs them.
set_source_files_properties(inspection/findings.cpp inspection/report.cpp inspection/wait_graph.cpp
                            inspection/wording.cpp PROPERTIES COMPILE_OPTIONS -Os)
