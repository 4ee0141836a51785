target_sources(weft_mpi PRIVATE process.cpp queries.cpp)
