target_sources(weft_mpi PRIVATE kernel.cpp op.cpp)
