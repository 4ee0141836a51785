weft_library(bootstrap SOURCES call_page.cpp channel.cpp join.cpp launched_job.cpp messages.cpp USES weft_base)
