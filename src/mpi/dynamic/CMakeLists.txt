target_sources(weft_mpi PRIVATE disconnect.cpp introductions.cpp launch_line.cpp launchers.cpp meeting.cpp names.cpp
                                ports.cpp spawn.cpp)
