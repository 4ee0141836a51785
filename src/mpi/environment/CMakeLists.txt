target_sources(weft_mpi PRIVATE acquaintances.cpp process.cpp queries.cpp)
