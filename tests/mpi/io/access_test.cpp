// What accesses promise beyond moving the right bytes, which model_test.cpp holds.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <thread>

#include "mpi/io/files.hpp"

namespace weft::test {
namespace {

using Access = Files;
using AccessPair = Files;

/// How many such system calls this process has made: "syscr" or "syscw".
long calls(const std::string& kind) {
  std::ifstream counters("/proc/thread-self/io");
  std::string name;
  long count = 0;
  while (counters >> name >> count && name != kind + ":") {
  }
  EXPECT_EQ(name, kind + ":");
  return count;
}

TEST_F(AccessPair, ThatInterleaveTakeFewSystemCalls) {
  open();
  interleave();
  Ints values(50000, rank);
  long before = calls("syscw");
  EXPECT_OK(MPI_File_write_all(file, values.data(), 50000, MPI_INT, &status));
  EXPECT_LT(calls("syscw") - before, 1000);
  before = calls("syscr");
  Ints back(50000, -1);
  EXPECT_OK(MPI_File_read_at(file, 0, back.data(), 50000, MPI_INT, &status));
  EXPECT_LT(calls("syscr") - before, 1000);
  EXPECT_EQ(back, values);
}

TEST_F(Access, ReachesFarBeyondFourGiBAndSkipsTheGap) {
  open(MPI_MODE_CREATE | MPI_MODE_RDWR, info_of({{"cb_buffer_size", "64"}}));
  constexpr MPI_Aint gap = MPI_Aint{1} << 38;
  OwnedType far;
  MPI_Type_create_resized(MPI_INT, 0, gap, far.out());
  MPI_Type_commit(far.out());
  EXPECT_OK(MPI_File_set_view(file, MPI_Offset{4} * rank, MPI_INT, far, "native", MPI_INFO_NULL));
  const Ints values{rank, rank + 100};
  EXPECT_OK(MPI_File_write_all(file, values.data(), 2, MPI_INT, &status));
  EXPECT_EQ(file_size(), gap + MPI_Aint{4} * size);
  Ints back(2);
  EXPECT_OK(MPI_File_read_at_all(file, 0, back.data(), 2, MPI_INT, &status));
  EXPECT_EQ(back, values);
}

TEST_F(Access, ThroughAnOverlappingViewOnlyReads) {
  fill({1, 2, 3, 4});
  open();
  OwnedType twice;
  MPI_Type_create_indexed_block(3, 1, Ints{0, 0, 1}.data(), MPI_BYTE, twice.out());
  MPI_Type_commit(twice.out());
  EXPECT_TRUE(failed_with(MPI_File_set_view(file, 0, MPI_BYTE, twice, "native", MPI_INFO_NULL), MPI_ERR_IO,
                          "overlaps"));
  open(MPI_MODE_RDONLY);
  EXPECT_OK(MPI_File_set_view(file, 0, MPI_BYTE, twice, "native", MPI_INFO_NULL));
  Payload back(6);
  EXPECT_OK(MPI_File_read_all(file, back.data(), 6, MPI_BYTE, &status));
  EXPECT_EQ(back, (Payload{1, 1, 2, 3, 3, 4}));
}

TEST_F(Access, BySharedPointerNeverCollidesAmongRanksAndThreads) {
  open();
  constexpr int each = 40;
  const auto append = [&](int first) {
    for (int value = first; value < first + each; ++value) {
      MPI_Request request = MPI_REQUEST_NULL;
      EXPECT_OK(value % 2 == 0 ? MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE)
                               : MPI_File_iwrite_shared(file, &value, 1, MPI_INT, &request));
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  };
  std::thread other(append, 2 * rank * each);
  append((2 * rank + 1) * each);
  other.join();
  Ints all = ints();
  std::ranges::sort(all);
  Ints expected(std::size_t{2} * size * each);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(all, expected);
  EXPECT_EQ(shared_position(), 4 * std::ssize(all));
}

TEST_F(Access, ThatIsOrderedFollowsTheRanks) {
  open();
  const Ints values(rank, rank);
  EXPECT_OK(MPI_File_write_ordered_begin(file, values.data(), rank, MPI_INT));
  EXPECT_TRUE(
      failed_with(MPI_File_write_all_begin(file, &rank, 1, MPI_INT), MPI_ERR_IO, "write_ordered_end"));
  EXPECT_TRUE(failed_with(MPI_File_write_all_end(file, &rank, &status), MPI_ERR_IO, "write_all_begin"));
  EXPECT_OK(MPI_File_write_ordered_end(file, values.data(), &status));
  EXPECT_EQ(count_of(status, MPI_INT), rank);
  Ints expected;
  for (int each = 0; each < size; ++each) expected.insert(expected.end(), each, each);
  EXPECT_EQ(ints(), expected);
  EXPECT_OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
  Ints back(rank);
  EXPECT_OK(MPI_File_read_ordered(file, back.data(), rank, MPI_INT, &status));
  EXPECT_EQ(back, values);
}

TEST_F(Access, InAtomicModeIsNeverSeenHalfDone) {
  constexpr int count = 200;
  fill(Payload(std::size_t{8} * count));
  open();
  EXPECT_OK(MPI_File_set_view(file, 0, MPI_INT, one_in(2, MPI_INT), "native", MPI_INFO_NULL));
  EXPECT_OK(MPI_File_set_atomicity(file, 1));
  for (int round = 0; round < 30; ++round) {
    Ints values(count, round * size + rank);
    EXPECT_OK(MPI_File_write_at(file, 0, values.data(), count, MPI_INT, &status));
    EXPECT_OK(MPI_File_read_at(file, 0, values.data(), count, MPI_INT, &status));
    EXPECT_EQ(values, Ints(count, values[0]));
  }
}

TEST_F(AccessPair, ThatIsNonblockingWaitsForNoOtherRank) {
  open();
  interleave();
  const Ints values(3, rank + 1);
  MPI_Request collective = MPI_REQUEST_NULL;
  MPI_Request independent = MPI_REQUEST_NULL;
  if (rank != 0) await_signal_from(previous);
  EXPECT_OK(MPI_File_iwrite_all(file, values.data(), 2, MPI_INT, &collective));
  EXPECT_OK(MPI_File_iwrite(file, values.data(), 1, MPI_INT, &independent));
  MPI_Wait(&independent, &status);
  if (rank != last) signal_to(next);
  MPI_Wait(&collective, &status);
  Ints expected;
  for (int index = 0; index < 3 * size; ++index) expected.push_back(index % size + 1);
  EXPECT_EQ(ints(), expected);
}

TEST_F(Access, ThatIsNonblockingGoesOnOutsideTheLibrary) {
  open();
  interleave();
  const Ints values(1000, 1);
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_OK(MPI_File_iwrite_all(file, values.data(), 1000, MPI_INT, &request));
  while (std::ifstream(path, std::ios::ate).tellg() < std::streamoff{4000} * size) std::this_thread::yield();
  MPI_Request_free(&request);
  EXPECT_OK(MPI_File_close(&file));
  EXPECT_EQ(ints(), Ints(values.size() * size, 1));
}

TEST_F(Access, ThatIsCollectiveFailsEverywhereForOneRanksMistake) {
  open();
  interleave();
  const int count = rank == last ? -3 : 1;
  EXPECT_TRUE(
      failed_with(MPI_File_write_all(file, &rank, count, MPI_INT, &status), MPI_ERR_COUNT, "count is -3"));
  EXPECT_TRUE(failed_with(MPI_File_write_ordered(file, &rank, count, MPI_INT, &status), MPI_ERR_COUNT));
  MPI_Request request = MPI_REQUEST_NULL;
  int code = MPI_File_iwrite_at_all(file, count, &rank, 1, MPI_INT, &request);
  if (rank != last) code = MPI_Wait(&request, &status);
  EXPECT_TRUE(failed_with(code, MPI_ERR_ARG, "offset is -3"));
  EXPECT_OK(MPI_File_write_at_all(file, 0, &rank, 1, MPI_INT, &status));
}

/// Runs `call` while this process can map only 512 MiB more.
int short_of_memory(const auto& call) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit before{};
  ::getrlimit(RLIMIT_AS, &before);
  const rlimit tight{pages * ::getpagesize() + (rlim_t{512} << 20), before.rlim_max};
  EXPECT_EQ(::setrlimit(RLIMIT_AS, &tight), 0);
  const int code = call();
  ::setrlimit(RLIMIT_AS, &before);
  return code;
}

TEST_F(AccessPair, ThatIsCollectiveFailsEverywhereIfAnAggregatorHasNoMemory) {
  fill(payload(std::size_t{8} * size, 1));
  open(MPI_MODE_RDWR, info_of({{"cb_buffer_size", std::to_string(1 << 30)}, {"cb_nodes", "1"}}));
  interleave();
  Ints values(2, rank);
  for (const bool writes : {true, false}) {
    const auto call = [&] {
      return writes ? MPI_File_write_all(file, values.data(), 2, MPI_INT, &status)
                    : MPI_File_read_all(file, values.data(), 2, MPI_INT, &status);
    };
    EXPECT_TRUE(failed_with(rank == 0 ? short_of_memory(call) : call(), MPI_ERR_NO_MEM));
    EXPECT_EQ(count_of(status, MPI_INT), 0);
  }
  EXPECT_TRUE(is_payload(contents(), 1));
  EXPECT_OK(MPI_File_set_info(file, info_of({{"cb_buffer_size", "4096"}})));
  EXPECT_OK(MPI_File_write_all(file, values.data(), 2, MPI_INT, &status));
}

/// It runs where /dev/shm holds 1 MiB.
class FullDisk : public Files {
 protected:
  FullDisk() : Files("/dev/shm/") { std::iota(values.begin(), values.end(), 1); }

  /// `index_of` says where in the file each of the values goes.
  void expect_true_count(int code, const auto& index_of) {
    EXPECT_TRUE(failed_with(code, MPI_ERR_NO_SPACE, path));
    const int written = count_of(status, MPI_INT);
    EXPECT_LT(written, count);
    const Ints all = ints();
    for (int index = 0; index < written; ++index) ASSERT_EQ(all.at(index_of(index)), values[index]);
  }

  static constexpr int count = 400000;
  Ints values = Ints(count);
};

TEST_F(FullDisk, TellsHowMuchAnIndependentWriteStored) {
  open();
  EXPECT_TRUE(failed_with(MPI_File_preallocate(file, 1 << 24), MPI_ERR_NO_SPACE, path));
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_OK(MPI_File_iwrite(file, values.data(), count, MPI_INT, &request));
  expect_true_count(MPI_Wait(&request, &status), [](int index) { return index; });
  int most = count_of(status, MPI_INT);
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, world);
  EXPECT_EQ(MPI_Offset{4} * most, file_size());
}

TEST_F(FullDisk, FailsACollectiveWriteOnAllRanks) {
  for (const char* aggregators : {"1", "3"}) {
    open(MPI_MODE_CREATE | MPI_MODE_RDWR, info_of({{"cb_buffer_size", "100000"}, {"cb_nodes", aggregators}}));
    EXPECT_OK(MPI_File_set_size(file, 0));
    interleave();
    expect_true_count(MPI_File_write_all(file, values.data(), count, MPI_INT, &status),
                      [&](int index) { return index * size + rank; });
    EXPECT_GT(count_of(status, MPI_INT), 50000);
    EXPECT_EQ(position(), count_of(status, MPI_INT));
  }
}

}  // namespace
}  // namespace weft::test
