"""Makes mpi.h and the C entry points of one ABI from the tables in ../table."""
