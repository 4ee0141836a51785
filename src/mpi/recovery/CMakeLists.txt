target_sources(weft_mpi PRIVATE agreement.cpp consensus.cpp failures.cpp notices.cpp revocation.cpp roster.cpp)
