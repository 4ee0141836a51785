target_sources(weft_mpi PRIVATE cartesian.cpp dimensions.cpp graph.cpp topology.cpp)
