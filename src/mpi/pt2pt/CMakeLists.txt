target_sources(weft_mpi PRIVATE buffered_send.cpp completion.cpp generalized.cpp lookup.cpp messages.cpp
                                partitioned.cpp probing.cpp request.cpp swap.cpp transfer.cpp)
