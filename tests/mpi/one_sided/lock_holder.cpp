// lock_holder created|allocated [afar]
// Rank 1 takes the lock of rank 0 and keeps it. The others wait for it, and print what their call returns.
// With `afar`, the holder talks to none of them, and they outlast SIGTERM.

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string_view>

int main(int argc, char** argv) {
  constexpr int holder = 1;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Win window = MPI_WIN_NULL;
  void* memory = nullptr;
  if (std::string_view(argv[1]) == "created") {
    MPI_Win_create(static_cast<void*>(&memory), sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  } else {
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory), &window);
  }
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);

  const bool is_afar = argc > 2;
  if (rank == holder) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    if (is_afar) MPI_Barrier(MPI_COMM_WORLD);
    for (int waiter = 0; !is_afar && waiter < size; ++waiter) {
      if (waiter != holder) MPI_Ssend(nullptr, 0, MPI_BYTE, waiter, 0, MPI_COMM_WORLD);
    }
    std::printf("holder %d\n", ::getpid());
    ::sleep(60);
    return 1;
  }
  if (is_afar) {
    std::signal(SIGTERM, SIG_IGN);
    MPI_Barrier(MPI_COMM_WORLD);
  } else {
    MPI_Recv(nullptr, 0, MPI_BYTE, holder, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  std::printf("pid %d\n", ::getpid());
  const int code = rank == 0   ? MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window)
                   : rank == 2 ? MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window)
                               : MPI_Win_lock_all(0, window);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  std::printf("%s: %s\n", code == MPI_ERR_PROC_ABORTED ? "aborted" : "other", text.data());
  // The test can see this, and it is no second death for the other waiters to notice.
  // A waiter afar may not yet have its ticket from rank 0, which must go on answering.
  if (!is_afar) ::raise(SIGSTOP);
  ::sleep(30);  // A launcher that is continued continues its ranks, perhaps before it can reap the holder.
  return 1;
}
