target_sources(weft_mpi PRIVATE kernel.cpp op.cpp)

# Vectorise whatever can be, and never fuse a product with a sum, which would change the bits.
set_source_files_properties(kernel.cpp TARGET_DIRECTORY weft_mpi PROPERTIES COMPILE_OPTIONS
  "-O3;-ffp-contract=off;-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
