target_sources(weft_mpi PRIVATE retelling.cpp)
