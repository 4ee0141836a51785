target_sources(weft_mpi PRIVATE codes.cpp errhandler.cpp error_subject.cpp)
