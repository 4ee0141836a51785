target_sources(weft_mpi PRIVATE attributes.cpp comm.cpp constructors.cpp context.cpp group.cpp side_channel.cpp)
