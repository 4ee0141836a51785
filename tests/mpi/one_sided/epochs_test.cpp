#include <unistd.h>

#include <algorithm>
#include <array>

#include "mpi/one_sided/windows.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t one = 1;

WEFT_FOR_EVERY_FLAVOR(Fence);

TEST_P(Fence, CompletesPutsAndGetsOfEverySize) {
  for (const int bytes : {1, 8, 33, 4097, 70'001, 3'000'001}) {
    const Window window = make(bytes);
    const Payload sent = payload(bytes, rank);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(sent.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT, window);
    EXPECT_TRUE(is_payload(window.copy(), previous));
    Payload back(bytes);
    MPI_Get(back.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    EXPECT_TRUE(is_payload(back, rank));
  }
}

TEST_P(Fence, SeparatesEpochs) {
  const Window window = make(16);
  MPI_Win_fence(0, window);
  for (int round = 1; round <= 30; ++round) {
    for (int target = 0; target < size; ++target) window.add(one, target, round % 2);
    MPI_Win_fence(0, window);
    EXPECT_EQ(window.words()[round % 2], (round + 1) / 2 * size);
  }
}

TEST_P(Fence, KeepsLongAccumulatesFromAllRanksAtomic) {
  constexpr int words = 40'000;
  const Window window = make(words * sizeof one);
  const std::vector<std::int64_t> ones(words, 1);
  MPI_Win_fence(0, window);
  for (int i = 0; i < 5; ++i) {
    MPI_Accumulate(ones.data(), words, MPI_INT64_T, 0, window.at(0), words, MPI_INT64_T, MPI_SUM, window);
    for (int j = 0; j < 20; ++j) window.add(one, 0, 0);
  }
  MPI_Win_fence(0, window);
  if (rank != 0) return;
  EXPECT_EQ(window.words()[0], 105 * size);
  EXPECT_EQ(std::count(window.words() + 1, window.words() + words, 5 * size), words - 1);
}

TEST_P(Fence, OutlivesTheDatatypesOfFarMoreAccessesThanMayBePending) {
  constexpr int gets = 12'000;
  const Window window = make(16);
  window.words()[0] = rank;
  window.words()[1] = -1;
  std::vector<std::array<std::int64_t, 3>> results(gets);
  MPI_Win_fence(0, window);
  {
    OwnedType gapped;
    MPI_Type_vector(2, 1, 2, MPI_INT64_T, gapped.out());
    MPI_Type_commit(gapped.out());
    for (auto& result : results) MPI_Get(&result, 1, gapped, next, window.at(next), 2, MPI_INT64_T, window);
  }
  MPI_Win_fence(0, window);
  EXPECT_EQ(std::ranges::count(results, std::array<std::int64_t, 3>{next, 0, -1}), gets);
}

TEST_P(Fence, IgnoresEmptyAccessesAndNobody) {
  const Window window = make(8);
  std::int64_t value = 7;
  MPI_Win_fence(0, window);
  MPI_Put(nullptr, 0, MPI_INT, next, 1000, 0, MPI_INT, window);
  MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
  MPI_Get(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
  MPI_Fetch_and_op(&one, &value, MPI_INT64_T, MPI_PROC_NULL, 0, MPI_SUM, window);
  MPI_Compare_and_swap(&one, &one, &value, MPI_INT64_T, MPI_PROC_NULL, 0, window);
  MPI_Accumulate(&value, 0, MPI_INT, next, window.at(next), 0, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(value, 7);
  EXPECT_EQ(window.words()[0], 0);
}

WEFT_FOR_EVERY_FLAVOR(PostAndStart);

TEST_P(PostAndStart, NoAccessComesBeforeThePostOrAfterTheWait) {
  const Window window = make(8);
  for (std::int64_t round = 0; round < 50; ++round) {
    window.words()[0] = 100 * round;
    MPI_Win_post(group_with({previous}), 0, window);
    MPI_Win_start(group_with({next}), 0, window);
    window.add(round, next, 0);
    MPI_Win_complete(window);
    if (round % 2 == 0) MPI_Win_wait(window);
    for (int flag = round % 2 == 0 ? 1 : 0; flag == 0;) MPI_Win_test(window, &flag);
    EXPECT_EQ(window.words()[0], 101 * round);
  }
}

TEST_P(PostAndStart, TestIsFalseUntilEveryOriginHasCompleted) {
  const Window window = make(8);
  if (rank == 0) MPI_Win_post(group_of(comm), MPI_MODE_NOCHECK, window);
  MPI_Barrier(comm);
  MPI_Win_start(group_with({0}), MPI_MODE_NOCHECK, window);
  window.add(one, 0, 0);
  if (rank != 0) MPI_Win_complete(window);
  MPI_Barrier(comm);
  if (rank != 0) return;
  int flag = 1;
  MPI_Win_test(window, &flag);
  EXPECT_EQ(flag, 0);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  EXPECT_EQ(window.words()[0], size);
}

TEST_P(PostAndStart, OneTestSeesAllThatCompletedBeforeABarrierOnOneHost) {
  MPI_Comm host = MPI_COMM_NULL;
  int neighbours = 0;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  const Window window = make(8);
  for (int round = 0; round < 20; ++round) {
    MPI_Win_post(group_with({previous}), 0, window);
    MPI_Win_start(group_with({next}), 0, window);
    MPI_Win_complete(window);
    MPI_Barrier(comm);
    int flag = 0;
    MPI_Win_test(window, &flag);
    EXPECT_TRUE(flag == 1 || neighbours != size);
    if (flag == 0) MPI_Win_wait(window);
  }
}

WEFT_FOR_EVERY_FLAVOR(Locks);

TEST_P(Locks, ReadersNeverSeeAWritersHalfDoneWork) {
  constexpr int rounds = 60;
  const Window window = make(16);
  for (int round = 0; round < rounds; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    const std::int64_t count = window.get(0, 0) + 1;
    window.put(count, 0, 0);
    MPI_Win_flush(0, window);
    window.put(count, 0, 1);
    MPI_Win_unlock(0, window);

    round % 4 == 0 ? MPI_Win_lock_all(0, window) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    const std::int64_t first = window.get(0, 0);
    EXPECT_EQ(window.get(0, 1), first);
    round % 4 == 0 ? MPI_Win_unlock_all(window) : MPI_Win_unlock(0, window);
  }
  MPI_Barrier(comm);
  if (rank == 0) {
    EXPECT_EQ(window.words()[1], rounds * size);
  }
}

TEST_P(Locks, ALongGetIsOverBeforeTheNextHolderWrites) {
  constexpr int bytes = 1'500'000;
  const Window window = make(bytes);
  const Payload ours(bytes, rank + 1);
  Payload seen(bytes);
  for (int round = 0; round < 3; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(ours.data(), bytes, MPI_BYTE, 0, window.at(0), bytes, MPI_BYTE, window);
    MPI_Win_unlock(0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(seen.data(), bytes, MPI_BYTE, 0, window.at(0), bytes, MPI_BYTE, window);
    MPI_Win_unlock(0, window);
    EXPECT_TRUE(seen == Payload(bytes, seen[0]));
  }
}

TEST_P(Locks, AreSharedByAllAtOnceAndHeldOnSeveralTargets) {
  const Window window = make(8);
  for (int target = 0; target < size; ++target) MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
  MPI_Barrier(comm);
  for (int target = 0; target < size; ++target) window.add(one, target, 0);
  MPI_Win_flush_local_all(window);
  MPI_Win_flush_all(window);
  MPI_Barrier(comm);
  MPI_Win_sync(window);
  EXPECT_EQ(window.words()[0], size);
  for (int target = 0; target < size; ++target) MPI_Win_unlock(target, window);
}

TEST_P(Locks, WakeAWaiterThatHasFallenAsleep) {
  const Window window = make(8);
  const std::int64_t mark = 5;
  if (rank == last) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(comm);
  if (rank == last) {
    ::usleep(60'000);
    window.put(mark, 0, 0);
    MPI_Win_unlock(0, window);
  }
  MPI_Win_lock(rank % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window);
  EXPECT_EQ(window.get(0, 0), mark);
  MPI_Win_unlock(0, window);
}

// The crowd keeps taking the lock until the one rank has had it, so starving that rank would never end.
TEST_P(Locks, StarveNobody) {
  for (const auto [crowds, ones] :
       {std::array{MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}, std::array{MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED},
        std::array{MPI_LOCK_EXCLUSIVE, MPI_LOCK_EXCLUSIVE}}) {
    constexpr int turns = 10;
    const Window window = make(8);
    std::int64_t seen = 0;
    while (seen != turns) {
      MPI_Win_lock(rank == last ? ones : crowds, 0, 0, window);
      seen = rank == last ? window.fetch(MPI_SUM, 1, 0, 0) + 1 : window.fetch(MPI_NO_OP, 0, 0, 0);
      ::usleep(rank == last ? 0 : 200);  // So that the readers overlap.
      MPI_Win_unlock(0, window);
      ASSERT_LE(seen, turns);
    }
  }
}

WEFT_FOR_EVERY_FLAVOR(Passive);

TEST_P(Passive, ATokenGoesRoundRanksThatPollTheirMemory) {
  const Window window = make(16);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  for (std::int64_t lap = 1; lap <= 20; ++lap) {
    const auto await_token = [&] {
      const volatile std::int64_t& token = window.words()[0];
      while ((lap % 2 == 0 ? token : window.fetch(MPI_NO_OP, 0, rank, 0)) != lap) MPI_Win_sync(window);
      MPI_Win_sync(window);
      EXPECT_EQ(window.words()[1], -lap);
    };
    if (rank != 0) await_token();
    const std::int64_t data = -lap;
    window.put(data, next, 1);
    MPI_Win_flush(next, window);
    window.fetch(MPI_REPLACE, lap, next, 0);
    if (rank == 0) await_token();
  }
  MPI_Win_unlock_all(window);
}

TEST_P(Passive, CompareAndSwapMakesAMutex) {
  constexpr int rounds = 25;
  const Window window = make(16);
  const std::int64_t free = 0;
  const std::int64_t ours = rank + 1;
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < rounds; ++round) {
    for (std::int64_t holder = -1; holder != free; MPI_Win_flush(0, window)) {
      MPI_Compare_and_swap(&ours, &free, &holder, MPI_INT64_T, 0, window.at(0), window);
    }
    const std::int64_t count = window.get(0, 1) + 1;
    window.put(count, 0, 1);
    MPI_Win_flush(0, window);
    EXPECT_EQ(window.fetch(MPI_REPLACE, free, 0, 0), ours);
  }
  MPI_Barrier(comm);
  EXPECT_EQ(window.get(0, 1), rounds * size);
  MPI_Win_unlock_all(window);
}

TEST_P(Passive, AccumulatesKeepTheirOrderWhateverTheirSize) {
  constexpr int words = 20'000;
  constexpr int rounds = 10;
  const Window window = make(words * sizeof one);
  const std::vector<std::int64_t> tens(words, 10);
  std::array<std::int64_t, rounds> after_long{};
  std::array<std::int64_t, rounds> after_short{};
  const MPI_Aint end = window.word(next, words - 1);
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < rounds; ++round) {
    MPI_Accumulate(tens.data(), words, MPI_INT64_T, next, window.at(next), words, MPI_INT64_T, MPI_REPLACE,
                   window);
    MPI_Fetch_and_op(&one, &after_long[round], MPI_INT64_T, next, end, MPI_SUM, window);
    MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, &after_short[round], 1, MPI_INT64_T, next, end, 1,
                       MPI_INT64_T, MPI_NO_OP, window);
  }
  MPI_Win_unlock_all(window);
  EXPECT_EQ(std::ranges::count(after_long, 10), rounds);
  EXPECT_EQ(std::ranges::count(after_short, 11), rounds);
}

TEST_P(Passive, ABufferMayBeReusedAfterALocalFlush) {
  constexpr int bytes = 2'000'000;
  const Window window = make(bytes);
  Payload sent = payload(bytes, rank);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, MPI_MODE_NOCHECK, window);
  MPI_Put(sent.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window);
  MPI_Win_flush_local(next, window);
  std::memset(sent.data(), 0, bytes);
  MPI_Win_unlock(next, window);
  MPI_Barrier(comm);
  EXPECT_TRUE(is_payload(window.copy(), previous));
}

TEST_P(Passive, ATargetMayBeLongerThanWhatIsSent) {
  const Window window = make(24);
  std::array<std::int64_t, 4> before{-1, -1, -1, -1};
  const std::array<std::int64_t, 2> sent{3, 4};
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
  MPI_Put(sent.data(), 2, MPI_INT64_T, next, window.at(next), 3, MPI_INT64_T, window);
  MPI_Win_flush(next, window);
  MPI_Get_accumulate(&one, 1, MPI_INT64_T, before.data(), 4, MPI_INT64_T, next, window.at(next), 3,
                     MPI_INT64_T, MPI_SUM, window);
  MPI_Win_unlock(next, window);
  MPI_Barrier(comm);
  EXPECT_EQ(before, (std::array<std::int64_t, 4>{3, 4, 0, -1}));
  EXPECT_EQ(std::vector(window.words(), window.words() + 3), (std::vector<std::int64_t>{4, 4, 0}));
}

TEST_P(Passive, RequestsCompleteInEveryWayAndMayBeFreed) {
  constexpr int bytes = 600'000;
  const Window window = make(bytes + sizeof one);
  Payload sent = payload(bytes, rank);
  Payload back(bytes);
  std::int64_t before = -1;
  std::array<MPI_Request, 3> requests{};
  const MPI_Aint counter = window.at(next, bytes);
  MPI_Win_lock_all(0, window);
  MPI_Rput(sent.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window, requests.data());
  for (int flag = 0; flag == 0;) MPI_Test(requests.data(), &flag, MPI_STATUS_IGNORE);
  std::memset(sent.data(), 0, bytes);
  MPI_Win_flush(next, window);

  MPI_Rget(back.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window, requests.data());
  MPI_Raccumulate(&one, 1, MPI_INT64_T, next, counter, 1, MPI_INT64_T, MPI_SUM, window, &requests[1]);
  MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &before, 1, MPI_INT64_T, next, counter, 1, MPI_INT64_T, MPI_SUM,
                      window, &requests[2]);
  for (int index = 0; index != MPI_UNDEFINED;) {
    MPI_Waitany(3, requests.data(), &index, MPI_STATUS_IGNORE);
    EXPECT_TRUE(index != 0 || is_payload(back, rank));
    EXPECT_TRUE(index != 2 || before == 1);
  }

  MPI_Rget(sent.data(), bytes, MPI_BYTE, next, window.at(next), bytes, MPI_BYTE, window, requests.data());
  MPI_Request_free(requests.data());
  MPI_Rget(back.data(), 1, MPI_BYTE, MPI_PROC_NULL, 0, 1, MPI_BYTE, window, requests.data());
  MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
  MPI_Win_unlock_all(window);
  EXPECT_TRUE(is_payload(sent, rank));
}

}  // namespace
}  // namespace weft::test
