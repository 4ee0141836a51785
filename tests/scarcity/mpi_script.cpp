// Two ranks' way from MPI_Init to MPI_Finalize. Rank 0 dials and keeps the fatal handler; rank 1 answers, and
// has errors returned. With an argument, they only start and end.

#include <mpi.h>

#include <cstdlib>
#include <utility>

#include "scarcity/famine.hpp"
#include "scarcity/script.hpp"

namespace weft::test {
namespace {

int rank = 0;
int other = 0;
Words outgoing;
Words incoming;

// The other rank may know of no failure, and its traffic must not meet what the failed call has given up.
void let_traffic_arrive() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  for (int turn = 0; is_finalized == 0 && turn < 10; ++turn) {
    ::usleep(1000);
    int has_message = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
  }
}

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  if (rank == 1) let_traffic_arrive();
  give_up(text.data());
}

void send_in_turn() {
  for (const std::size_t size : message_sizes) {
    const int count = static_cast<int>(size);
    for (const int sender : {0, 1}) {
      if (rank == sender) {
        check(MPI_Send(filled(outgoing, sender).data(), count, MPI_UINT32_T, other, 0, MPI_COMM_WORLD));
        continue;
      }
      check(MPI_Recv(incoming.data(), count, MPI_UINT32_T, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      require_filled(std::span(incoming).first(size), sender);
    }
  }
}

// More than one slab of requests and of arrivals holds, received last first so that the queue is indexed.
void send_unexpectedly() {
  std::array<MPI_Request, 140> sends{};
  const auto size_of = [](std::size_t tag) { return tag < message_sizes.size() ? message_sizes[tag] : 1; };
  filled(outgoing, 2);
  for (int tag = 0; tag < std::ssize(sends); ++tag)
    check(MPI_Isend(outgoing.data(), size_of(tag), MPI_UINT32_T, other, tag, MPI_COMM_WORLD, &sends[tag]));
  for (int tag = sends.size(); tag-- > 0;) {
    incoming.front() = 0;
    check(
        MPI_Recv(incoming.data(), size_of(tag), MPI_UINT32_T, other, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    require_filled(std::span(incoming).first(size_of(tag)), 2);
  }
  check(MPI_Waitall(sends.size(), sends.data(), MPI_STATUSES_IGNORE));
}

void reach_into(MPI_Win window) {
  if (rank == 1) check(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  const int count = outgoing.size();
  check(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, other, 0, window));
  check(MPI_Put(filled(outgoing, 3).data(), count, MPI_UINT32_T, other, 0, count, MPI_UINT32_T, window));
  check(MPI_Win_flush(other, window));
  check(MPI_Get(incoming.data(), count, MPI_UINT32_T, other, 0, count, MPI_UINT32_T, window));
  check(MPI_Win_flush(other, window));
  std::uint32_t before = 0;
  check(MPI_Fetch_and_op(outgoing.data(), &before, MPI_UINT32_T, other, 0, MPI_SUM, window));
  check(MPI_Win_unlock(other, window));
  require_filled(incoming, 3);
  require(before == outgoing.front());
  check(MPI_Win_free(&window));
}

void use_windows() {
  MPI_Win window = MPI_WIN_NULL;
  static Words exposed;
  check(MPI_Win_create(exposed.data(), sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  reach_into(window);
  void* base = nullptr;
  check(MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window));
  reach_into(window);
}

// The shared pointer lies in rank 0's memory, and each rank's file has a window.
void use_file() {
  MPI_File file = MPI_FILE_NULL;
  check(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  MPI_Offset position = -1;
  check(MPI_File_get_position_shared(file, &position));
  require(position == 0);
  check(MPI_File_close(&file));
}

void reduce() {
  const auto require_sums = [] {
    for (std::size_t at = 0; at < incoming.size(); ++at)
      require(std::exchange(incoming[at], 0) == 2 * outgoing[at]);
  };
  filled(outgoing, 4);
  check(MPI_Allreduce(outgoing.data(), incoming.data(), outgoing.size(), MPI_UINT32_T, MPI_SUM,
                      MPI_COMM_WORLD));
  require_sums();
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallreduce(outgoing.data(), incoming.data(), outgoing.size(), MPI_UINT32_T, MPI_SUM,
                       MPI_COMM_WORLD, &request));
  check(MPI_Wait(&request, MPI_STATUS_IGNORE));
  require_sums();
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  using namespace weft::test;
  famine_cast_as(std::getenv("WEFT_RANK"));
  check(MPI_Init(&argc, &argv));
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  other = 1 - rank;
  if (rank == 1) check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  if (argc == 1) {
    send_in_turn();
    send_unexpectedly();
    use_windows();
    use_file();
    reduce();
  }
  check(MPI_Finalize());
  say(STDOUT_FILENO, "done");
}
