target_sources(weft_mpi PRIVATE
  arrays.cpp constructors.cpp contents.cpp copying.cpp datatype.cpp definition.cpp elements.cpp
  external32.cpp loops.cpp matching.cpp packing.cpp runs.cpp)
