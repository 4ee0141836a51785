// Ranks that really use up their memory, under `ulimit -d`.
//
//     glutton hoard   makes one kind of thing after another until that fails, frees them, and goes on
//     glutton flood   rank 1 sends messages that rank 0 never receives

#include <mpi.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstring>

#include "scarcity/script.hpp"

namespace weft::test {
namespace {

constexpr std::size_t more_than_fit = 4'000'000;

void cap_memory() {
  long pages = 0;
  std::FILE* sizes = std::fopen("/proc/self/statm", "re");
  require(std::fscanf(sizes, "%*d %*d %*d %*d %*d %ld", &pages) == 1);
  std::fclose(sizes);
  const rlimit limit{static_cast<rlim_t>(pages * ::getpagesize() + (8 << 20)), RLIM_INFINITY};
  require(::setrlimit(RLIMIT_DATA, &limit) == 0);
}

void tell(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  say(STDOUT_FILENO, text.data());
}

template <class Handle, class Make, class Free>
void hoard(std::span<void*> room, const Make& make, const Free& free) {
  cap_memory();
  const std::span handles(reinterpret_cast<Handle*>(room.data()), room.size());
  std::size_t made = 0;
  int code = MPI_SUCCESS;
  while (made < handles.size() && (code = make(&handles[made])) == MPI_SUCCESS) ++made;
  require(made > 1000);
  tell(code);
  while (made != 0) require(free(&handles[--made]) == MPI_SUCCESS);
  require(make(handles.data()) == MPI_SUCCESS && free(handles.data()) == MPI_SUCCESS);
}

void hoard_each_kind() {
  static std::array<void*, more_than_fit> room;
  hoard<MPI_Comm>(room, [](MPI_Comm* comm) { return MPI_Comm_dup(MPI_COMM_SELF, comm); }, MPI_Comm_free);
  hoard<MPI_Datatype>(
      room, [](MPI_Datatype* type) { return MPI_Type_vector(9, 1, 2, MPI_INT, type); }, MPI_Type_free);
  hoard<MPI_Info>(room, MPI_Info_create, MPI_Info_free);
  hoard<MPI_Request>(
      room, [](MPI_Request* receive) { return MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, receive); },
      [](MPI_Request* receive) { return MPI_Cancel(receive) | MPI_Wait(receive, MPI_STATUS_IGNORE); });
}

void flood(int rank) {
  if (rank == 0) cap_memory();
  MPI_Barrier(MPI_COMM_WORLD);
  int code = rank == 0 ? MPI_Recv(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE) : MPI_SUCCESS;
  for (std::size_t sent = 0; code == MPI_SUCCESS && sent < more_than_fit; ++sent)
    code = MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (code == MPI_SUCCESS) give_up("all of them have fitted");
  if (rank == 0) tell(code);
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::strcmp(argv[1], "flood") == 0 ? weft::test::flood(rank) : weft::test::hoard_each_kind();
  MPI_Finalize();
}
