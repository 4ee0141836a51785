#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

TEST(Queries, TheClockCountsSeconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point before = Clock::now();
  const double start = MPI_Wtime();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const double elapsed = MPI_Wtime() - start;
  EXPECT_GE(elapsed, 0.01);
  EXPECT_LE(elapsed, std::chrono::duration<double>(Clock::now() - before).count() + 1e-6);
  EXPECT_GT(MPI_Wtick(), 0);
  EXPECT_LE(MPI_Wtick(), 0.01);
}

TEST(Queries, NameTheHostAndTheLibrary) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  gethostname(host.data(), host.size());
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_processor_name(text.data(), &length);
  EXPECT_EQ(std::string(text.data(), length), host.data());
  MPI_Get_library_version(text.data(), &length);
  EXPECT_TRUE(std::string(text.data(), length).starts_with("Weft ")) << text.data();
}

TEST(Queries, OnlyTheThreadThatStartedMpiIsMain) {
  int level = 0;
  MPI_Query_thread(&level);
  EXPECT_EQ(level, MPI_THREAD_MULTIPLE);
  std::array is_main{-1, -1};
  MPI_Is_thread_main(is_main.data());
  std::thread([&] { MPI_Is_thread_main(&is_main[1]); }).join();
  EXPECT_EQ(is_main, (std::array{1, 0}));
}

TEST(Memory, IsAlignedAsAskedAndFreedOnce) {
  const ReturnErrors returning;
  OwnedInfo info;
  MPI_Info_create(info.out());
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  void* base = nullptr;
  ASSERT_EQ(MPI_Alloc_mem(1000, info, &base), MPI_SUCCESS);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(base) % 65536, 0U);
  std::memset(base, 1, 1000);
  EXPECT_EQ(MPI_Free_mem(base), MPI_SUCCESS);
  EXPECT_TRUE(failed_with(MPI_Free_mem(base), MPI_ERR_BASE, "freed before"));
  EXPECT_TRUE(failed_with(MPI_Alloc_mem(MPI_Aint{1} << 62, MPI_INFO_NULL, &base), MPI_ERR_NO_MEM, "size is"));
}

}  // namespace
}  // namespace weft::test
