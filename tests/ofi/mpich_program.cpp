// An MPI program for MPICH to run over the provider. Each rank prints what has gone wrong, or that nothing
// has.

#include <mpi.h>

#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int left = (rank + size - 1) % size;
  const int right = (rank + 1) % size;
  const char* verdict = "all is well\n";

  for (const int count : {1, 2000, 500'000}) {
    const std::vector<int> ours(count, rank + count);
    std::vector<int> theirs(count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(ours.data(), count, MPI_INT, right, 7, MPI_COMM_WORLD, &request);
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    MPI_Mrecv(theirs.data(), count, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (status.MPI_SOURCE != left || theirs != std::vector(count, left + count))
      verdict = "a message is wrong\n";
  }

  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (sum != size * (size - 1) / 2) verdict = "a reduction is wrong\n";

  int cells[2] = {0, 0};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window);
  for (int target = 0; target < size; ++target)
    MPI_Accumulate(&rank, 1, MPI_INT, target, 1, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  if (cells[0] != left || cells[1] != sum) verdict = "a window is wrong\n";
  MPI_Win_free(&window);

  MPI_Finalize();
  std::fputs(verdict, stdout);  // In one write, so that the ranks' lines do not mix.
}
