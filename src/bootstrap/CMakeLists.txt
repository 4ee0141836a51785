weft_library(bootstrap
  SOURCES call_page.cpp channel.cpp join.cpp launched_job.cpp messages.cpp
          foreign/foreign_job.cpp foreign/grapevine.cpp foreign/pmi.cpp foreign/pmix.cpp
          lines/gate.cpp lines/line.cpp lines/ticker.cpp
  USES weft_base ${CMAKE_DL_LIBS})
# Only its headers: the library is loaded when a PMIx launcher has started the job.
list(TRANSFORM pmix_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_flags)
list(REMOVE_ITEM pmix_flags -isystem/usr/include)
set_source_files_properties(foreign/pmix.cpp PROPERTIES COMPILE_OPTIONS "${pmix_flags}")
