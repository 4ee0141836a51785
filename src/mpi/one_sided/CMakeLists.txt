target_sources(weft_mpi PRIVATE accesses.cpp creation.cpp epochs.cpp memory.cpp request.cpp
                                ticket_lock.cpp traffic.cpp window.cpp)
