// Each case has a job of its own, since memory that an earlier one freed would hide a later one's growth.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <thread>

#include "mpi/harness/harness.hpp"
#include "mpi/limits/deny_copying.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t mib = 1 << 20;

// The most that has been resident, shared memory included.
std::int64_t peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kib = 0;
  EXPECT_TRUE(status >> kib);
  return kib * 1024;
}

// Of all threads together.
double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class Limits : public Ranks {
 protected:
  static constexpr int million = 1'000'000;
  static constexpr int ints_per_message = 1024 / sizeof(int);

  // Message n is the KiB that starts at element n, so all differ and the sender needs little memory.
  static std::vector<int> counting() {
    std::vector<int> numbers(million + ints_per_message);
    for (int next_number = 0; int& number : numbers) number = next_number++;
    return numbers;
  }

  // Goes through all tags by `step`, a thousand receives at a time: a million round trips would take minutes.
  void receive_all(int first_tag, int step) const {
    constexpr int batch = 1000;
    std::vector<std::array<int, ints_per_message>> messages(batch);
    std::vector<MPI_Request> requests(batch);
    for (int done = 0; done < million; done += batch) {
      const auto tag_of = [&](int slot) { return first_tag + (done + slot) * step; };
      for (int slot = 0; slot < batch; ++slot) {
        MPI_Irecv(messages[slot].data(), ints_per_message, MPI_INT, 0, tag_of(slot), world, &requests[slot]);
      }
      MPI_Waitall(batch, requests.data(), MPI_STATUSES_IGNORE);
      for (int slot = 0; slot < batch; ++slot) {
        ASSERT_TRUE(std::equal(messages[slot].begin(), messages[slot].end(), &numbers[tag_of(slot)]))
            << tag_of(slot);
      }
    }
  }

  const std::vector<int> numbers = counting();
};

TEST_F(Limits, WaitingTwoSecondsTakesUnderTwoPercentOfACore) {
  // Enough collectives that the communicator has settled on its algorithms.
  for (int round = 0; round < 100; ++round) MPI_Barrier(world);
  const double before = cpu_seconds();
  if (rank == 0) {
    std::this_thread::sleep_for(2s);
    signal_to(1);
  }
  if (rank == 1) await_signal_from(0);
  MPI_Barrier(world);  // The other ranks wait here.
  EXPECT_LT(cpu_seconds() - before, 0.02 * 2);
}

TEST_F(Limits, AMillionUnreceivedSendsGrowTheReceiverByUnder64MiB) {
  const std::int64_t before = peak_memory();
  MPI_Barrier(world);
  if (rank == 0) {
    for (int n = 0; n < million; ++n) MPI_Send(&numbers[n], ints_per_message, MPI_INT, 1, n, world);
    return;
  }
  const weft::test::MemoryCap cap(64);
  // It takes in all that it is given, until the sender has been held back for a while.
  for (int arrived = 0, quiet_polls = 0; quiet_polls < 300;) {
    int found = 0;
    MPI_Iprobe(0, arrived, world, &found, MPI_STATUS_IGNORE);
    arrived += found;
    quiet_polls = found != 0 ? 0 : quiet_polls + 1;
    if (found == 0) std::this_thread::sleep_for(1ms);
  }
  receive_all(0, 1);
  EXPECT_LT(peak_memory() - before, 64 * mib);
}

TEST_F(Limits, AMillionUnreceivedIsendsCostTheirEnvelopesAndAreReceivedInReverse) {
  const std::int64_t before = peak_memory();
  MPI_Barrier(world);
  if (rank == 0) {
    std::vector<MPI_Request> requests(million);
    for (int n = 0; n < million; ++n)
      MPI_Isend(&numbers[n], ints_per_message, MPI_INT, 1, n, world, &requests[n]);
    MPI_Waitall(million, requests.data(), MPI_STATUSES_IGNORE);
    return;
  }
  MPI_Probe(0, million - 1, world, MPI_STATUS_IGNORE);
  receive_all(million - 1, -1);
  EXPECT_LE(peak_memory() - before, 16 * mib + std::int64_t{128} * million);
}

TEST_F(Limits, AMessageAboveTwoGiBArrivesWhole) {
  constexpr int count = (1 << 28) + 12'345;
  constexpr std::size_t room = 2050 * mib;
  const std::unique_ptr<std::uint64_t[], void (*)(void*)> words(
      static_cast<std::uint64_t*>(std::aligned_alloc(2 * mib, room)), std::free);
  ASSERT_NE(words, nullptr);
  madvise(words.get(), room, MADV_HUGEPAGE);  // Or most of the time goes on page faults.
  const auto word_at = [](int index) { return (index + 1) * 0x9E37'79B9'7F4A'7C15; };
  if (rank == 0) {
    for (int index = 0; index < count; ++index) words[index] = word_at(index);
    MPI_Send(words.get(), count, MPI_UINT64_T, 1, 0, world);
    return;
  }
  MPI_Status status;
  MPI_Recv(words.get(), count, MPI_UINT64_T, 0, 0, world, &status);
  EXPECT_EQ(count_of(status, MPI_UINT64_T), count);
  EXPECT_EQ(count_of(status, MPI_BYTE), MPI_UNDEFINED);
  MPI_Count bytes = 0;
  MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  EXPECT_EQ(bytes, MPI_Count{count} * 8);
  int right = 0;
  while (right < count && words[right] == word_at(right)) ++right;
  EXPECT_EQ(right, count);
}

TEST_F(Limits, CopyingMayBeDeniedToOneRankAfterAnother) {
  constexpr int length = mib / 4 * 3;  // Too long to go at once, and too short to outgrow the cache.
  for (int denied = -1; denied < size; ++denied) {
    ASSERT_TRUE(rank != denied || deny_copying_between_processes());
    Payload received(length);
    MPI_Sendrecv(payload(length, rank + denied).data(), length, MPI_BYTE, next, 0, received.data(), length,
                 MPI_BYTE, previous, 0, world, MPI_STATUS_IGNORE);
    EXPECT_TRUE(is_payload(received, previous + denied));
    for (int round = 0; round < 20; ++round) MPI_Barrier(world);
    MPI_Bcast(received.data(), length, MPI_BYTE, 1, world);
    EXPECT_TRUE(is_payload(received, denied));
  }
}

TEST_F(Limits, AHundredThousandCommunicatorsCostUnderAKiBEach) {
  constexpr int count = 100'000;
  const std::int64_t before = peak_memory();
  std::vector<OwnedComm> comms(count);
  for (OwnedComm& comm : comms) MPI_Comm_dup(world, comm.out());
  EXPECT_LT(peak_memory() - before, count * 1024);

  // Two with one context would swap these messages.
  std::vector<MPI_Request> requests(count);
  for (int n = 0; n < count; ++n) MPI_Isend(&numbers[n], 1, MPI_INT, next, 0, comms[n], &requests[n]);
  for (int n = count - 1; n >= 0; --n) {
    int received = -1;
    MPI_Recv(&received, 1, MPI_INT, previous, 0, comms[n], MPI_STATUS_IGNORE);
    ASSERT_EQ(received, n);
  }
  MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace
}  // namespace weft::test
