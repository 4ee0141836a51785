target_sources(weft_mpi PRIVATE buffered_send.cpp completion.cpp messages.cpp request.cpp transfer.cpp)
