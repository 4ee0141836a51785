target_sources(weft_mpi PRIVATE catalogue.cpp control.cpp events.cpp interface.cpp performance.cpp)
