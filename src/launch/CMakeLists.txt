weft_library(launch
  SOURCES descriptors.cpp ending.cpp environment.cpp io.cpp judge.cpp launch.cpp lifeline.cpp rank_variables.cpp
          signals.cpp spawn.cpp supervisor.cpp switchboard.cpp wrapped_process.cpp
          placement/cpus.cpp
          streams/input.cpp streams/line_merger.cpp streams/output.cpp
  USES weft_bootstrap)
