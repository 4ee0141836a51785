target_sources(weft_mpi PRIVATE attributes.cpp comm.cpp constructors.cpp context.cpp group.cpp hardware.cpp
  intercomm.cpp side_channel.cpp splitting.cpp)
