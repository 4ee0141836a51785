#include "mpi/dynamic/actor.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

namespace weft::test {
namespace {

// Every rank adds one at the first.
int count_in_window(MPI_Comm comm) {
  int* counter = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, static_cast<void*>(&counter), &window);
  *counter = 0;
  MPI_Win_fence(0, window);
  const int one = 1;
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  const int count = *counter;
  MPI_Win_free(&window);
  return count;
}

// Every rank on the host stores a one, which the first loads.
int count_in_shared_memory(MPI_Comm comm) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int* cells = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, static_cast<void*>(&cells), &window);
  *cells = 1;
  MPI_Win_fence(0, window);
  int count = 0;
  for (int rank = 0; rank_in(host) == 0 && rank < size_of(host); ++rank) count += cells[rank];
  MPI_Win_free(&window);
  MPI_Comm_free(&host);
  return count;
}

// It is long enough for ranks on one host to meet in shared memory.
int sum_of_ranks(MPI_Comm comm) {
  std::vector<int> ranks(100'000, rank_in(comm));
  MPI_Allreduce(MPI_IN_PLACE, ranks.data(), static_cast<int>(ranks.size()), MPI_INT, MPI_SUM, comm);
  return ranks.front() == ranks.back() ? ranks.front() : -1;
}

}  // namespace

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

MPI_Comm parent() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_get_parent(&comm);
  return comm;
}

std::string outcome(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return code == MPI_SUCCESS ? "ok" : text.data();
}

MPI_Info info_of(const Words& pairs) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  for (std::size_t at = 0; at + 1 < pairs.size(); at += 2)
    MPI_Info_set(info, pairs[at].c_str(), pairs[at + 1].c_str());
  return info;
}

std::string own_path() {
  std::array<char, PATH_MAX> path{};
  return ::readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data() : "";
}

MPI_Comm spawn_self(Words arguments, int count, MPI_Comm comm, MPI_Info info) {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(own_path().c_str(), argv.data(), count, info, size_of(comm) - 1, comm, &children,
                 MPI_ERRCODES_IGNORE);
  return children;
}

int merge_and_reduce(MPI_Comm inter, bool is_high) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, is_high ? 1 : 0, &all);
  const int sum = sum_of_ranks(all);
  MPI_Comm_free(&all);
  return sum;
}

void work_together(MPI_Comm inter, bool is_high) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, is_high ? 1 : 0, &all);
  const int sum = sum_of_ranks(all);
  const int in_window = count_in_window(all);
  const int on_host = count_in_shared_memory(all);
  if (rank_in(all) == 0) {
    say("sum " + std::to_string(sum) + ", window " + std::to_string(in_window) + ", host " +
        std::to_string(on_host));
  }
  MPI_Comm_free(&all);
}

}  // namespace weft::test

int main(int argc, char** argv) {
  weft::test::Parts parts = weft::test::spawning_parts();
  parts.merge(weft::test::connecting_parts());
  MPI_Init(&argc, &argv);
  parts.at(argv[1])({argv + 2, argv + argc});
  MPI_Finalize();
}
