target_sources(weft_mpi PRIVATE environment_info.cpp info.cpp)
