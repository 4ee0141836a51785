target_sources(weft_mpi PRIVATE
  arrays.cpp constructors.cpp contents.cpp copying.cpp datatype.cpp definition.cpp elements.cpp
  external32.cpp loops.cpp matching.cpp packing.cpp runs.cpp)

# Here, packing neighbouring copies into one vector is just what is wanted.
set_source_files_properties(copying.cpp TARGET_DIRECTORY weft_mpi PROPERTIES COMPILE_OPTIONS -ftree-slp-vectorize)
