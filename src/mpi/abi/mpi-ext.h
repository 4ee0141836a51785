/* Programs written for Open MPI include this for the MPIX_ calls. Weft's mpi.h has them all. */
#include <mpi.h>
