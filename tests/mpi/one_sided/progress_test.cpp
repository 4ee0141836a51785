// What happens while a rank stays out of the library. A rank that computes waits for a mark in memory, which
// comes only if its helper thread does the work, so no case depends on how fast the machine is.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "mpi/one_sided/windows.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

[[nodiscard]] bool computes_until(std::int64_t& word, std::int64_t value) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (std::atomic_ref(word).load() != value) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

void mark(const Window& window, int rank, int index) {
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  window.fetch(MPI_SUM, 1, rank, index);
  MPI_Win_unlock(rank, window);
}

WEFT_FOR_EVERY_FLAVOR(ATargetThatComputes);

TEST_P(ATargetThatComputes, HoldsUpNoLockFetchOrUnlock) {
  constexpr int rounds = 20;
  const Window window = make(16);
  if (rank == 0) {
    // A mark says that all of an origin's unlocks have returned.
    EXPECT_TRUE(computes_until(window.words()[1], size - 1));
    EXPECT_EQ(window.words()[0], rounds * (size - 1));
    return;
  }
  for (int round = 0; round < rounds; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    window.fetch(MPI_SUM, 1, 0, 0);
    MPI_Win_unlock(0, window);
  }
  mark(window, 0, 1);
}

class Unattended : public Ranks {};

TEST_F(Unattended, AStartedSendIsReceivedWhileItsSenderComputes) {
  constexpr int bytes = 64 << 20;
  const Window window(Flavor::created, 8, world);
  if (rank == 0) {
    Payload sent(bytes);
    for (int at = 0; at < bytes; at += 4096) sent[at] = at / 4096 % 251;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(sent.data(), bytes, MPI_BYTE, last, 0, world, &request);
    EXPECT_TRUE(computes_until(window.words()[0], 1));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (rank == last) {
    Payload received(bytes, 0xFF);
    MPI_Recv(received.data(), bytes, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
    for (int at = 0; at < bytes; at += 4096) ASSERT_EQ(received[at] + received[at + 4095], at / 4096 % 251);
    mark(window, 0, 0);
  }
}

// Wake-ups are counted as well as time, since a thread that looked every millisecond would use little of it.
TEST_F(Unattended, AnIdleRanksHelperThreadSleeps) {
  const auto use_so_far = [] {
    rusage use{};
    ::getrusage(RUSAGE_SELF, &use);
    return std::pair(use.ru_nvcsw, std::clock());
  };
  const Window window(Flavor::created, 8, world);
  mark(window, next, 0);
  MPI_Barrier(world);
  std::this_thread::sleep_for(200ms);
  const auto [sleeps_before, time_before] = use_so_far();
  std::this_thread::sleep_for(1s);
  const auto [sleeps, time] = use_so_far();
  EXPECT_LT(sleeps - sleeps_before, 20);
  EXPECT_LT(time - time_before, CLOCKS_PER_SEC / 100);
}

class OneCounter : public EveryFlavor {};
INSTANTIATE_TEST_SUITE_P(Any, OneCounter, testing::Values(Flavor::created, Flavor::allocated), flavor_name);

TEST_P(OneCounter, GivesEveryThreadOfEveryRankDistinctValues) {
  constexpr int threads = 4;
  constexpr int additions = 10'000;
  constexpr int each_rank = threads * additions;
  const Window window = make(8);
  std::vector<std::int64_t> ours(each_rank, -1);
  MPI_Win_lock_all(0, window);
  {
    std::vector<std::jthread> adders;
    for (int first = 0; first < each_rank; first += additions) {
      adders.emplace_back([&, first] {
        for (int i = first; i < first + additions; ++i) ours[i] = window.fetch(MPI_SUM, 1, 0, 0);
      });
    }
  }
  MPI_Win_unlock_all(window);

  std::vector<std::int64_t> all(rank == 0 ? each_rank * size : 0);
  MPI_Gather(ours.data(), each_rank, MPI_INT64_T, all.data(), each_rank, MPI_INT64_T, 0, comm);
  if (rank != 0) return;
  EXPECT_EQ(window.words()[0], std::ssize(all));
  std::vector<std::int64_t> expected(all.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(all);
  EXPECT_TRUE(all == expected);
}

}  // namespace
}  // namespace weft::test
