// steps PATTERN ADDITIONS: prints the mean time of a step, which is so many additions and an allreduce.
// A median of short batches would hide the time slices that are lost to other processes.

#include <mpi.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  constexpr double seconds = 1;
  if (argc != 3) return 2;
  const long additions = std::stol(argv[2]);
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);

  const double start = MPI_Wtime();
  long steps = 0;
  for (int all_go_on = 1; all_go_on != 0; ++steps) {
    volatile long sum = 0;
    for (long term = 0; term < additions; ++term) sum = sum + term;
    const int goes_on = MPI_Wtime() - start < seconds ? 1 : 0;
    MPI_Allreduce(&goes_on, &all_go_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  }
  if (rank == 0)
    std::printf("row %s %f\n", argv[1], (MPI_Wtime() - start) * 1e6 / static_cast<double>(steps));
  MPI_Finalize();
}
