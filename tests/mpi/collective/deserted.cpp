// The last rank dies while the others have collectives pending, which it has not started. Each survivor says
// how many of those failed.

#include <mpi.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <vector>

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == size - 1) {
    for (int other = 0; other < rank; ++other) {
      MPI_Recv(nullptr, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    std::raise(SIGKILL);
  }

  std::vector<int> sums(1 << 18);
  const std::vector<int> offered(sums.size());
  std::array<MPI_Request, 3> requests{};
  MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
  MPI_Allreduce_init(MPI_IN_PLACE, sums.data(), 1 << 18, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &requests[1]);
  MPI_Start(&requests[1]);
  // This one only sends, and to a rank that lives on but never takes the data.
  MPI_Igather(offered.data(), 1 << 18, MPI_INT, nullptr, 0, MPI_INT, (rank + 1) % (size - 1), MPI_COMM_WORLD,
              &requests[2]);
  MPI_Send(nullptr, 0, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD);

  int failures = 0;
  for (MPI_Request& request : requests) {
    int error_class = MPI_SUCCESS;
    MPI_Error_class(MPI_Wait(&request, MPI_STATUS_IGNORE), &error_class);
    if (error_class != MPI_SUCCESS) ++failures;
  }
  std::printf("%d of %zu failed\n", failures, requests.size());
  std::fflush(stdout);
  MPI_Finalize();
}
