target_sources(weft_mpi PRIVATE accesses.cpp coverage.cpp file.cpp hints.cpp independent.cpp lane.cpp pieces.cpp
                                representation.cpp shared_state.cpp storage.cpp transfer.cpp two_phase.cpp view.cpp)
