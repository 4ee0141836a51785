target_sources(weft_mpi PRIVATE session.cpp)
