#include <mpi.h>

#include <cstdio>
#include <vector>

#include "actor.hpp"

namespace actor {
namespace {

/// Prints "Weft sums 3" in a job of three that runs on Weft.
void count_ranks(Argument /*unused*/) {
  const int one = 1;
  int sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::string library(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  const bool is_weft = library.find("Weft") < library.find(',');
  std::printf("%s sums %d\n", is_weft ? "Weft" : "Another MPI", sum);
}

void exchange_with_all(Argument /*unused*/) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<int> sent(size);
  std::vector<int> got(size);
  for (int peer = 0; peer < size; ++peer) sent[peer] = (rank * size) + peer;
  MPI_Alltoall(sent.data(), 1, MPI_INT, got.data(), 1, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < size; ++peer) {
    if (got[peer] != (peer * size) + rank) MPI_Abort(MPI_COMM_WORLD, 71);
  }
}

void receive_for_good(Argument /*unused*/) {
  MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void send_from_a_wild_pointer(Argument /*unused*/) {
  MPI_Send(reinterpret_cast<void*>(4096), 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
}

}  // namespace

Steps job_steps() {
  return {
      {"init", [](Argument) { MPI_Init(nullptr, nullptr); }},
      {"barrier", [](Argument) { MPI_Barrier(MPI_COMM_WORLD); }},
      {"all-to-all", exchange_with_all},
      {"count", count_ranks},
      {"receive", receive_for_good},
      {"wild-send", send_from_a_wild_pointer},
      {"abort", [](Argument code) { MPI_Abort(MPI_COMM_WORLD, std::stoi(code)); }},
      {"finalize", [](Argument) { MPI_Finalize(); }},
  };
}

}  // namespace actor
