#include <atomic>
#include <thread>

#include "mpi/io/files.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

const std::thread::id main_thread = std::this_thread::get_id();
std::atomic<int> calls_elsewhere{0};

void add(void* in, void* in_out, int* /*count*/, MPI_Datatype* /*type*/) {
  *static_cast<int*>(in_out) += *static_cast<int*>(in);
  if (std::this_thread::get_id() != main_thread) ++calls_elsewhere;
}

using LanePair = Files;

// The first rank's file thread waits for the others, and so receives their operands. Meanwhile that rank's
// own thread computes, or else sleeps in MPI_Wait.
TEST_F(LanePair, LeavesTheProgramsOperatorToTheProgramsThread) {
  open();
  OwnedOp op;
  MPI_Op_create(add, 1, op.out());
  for (const bool computes : {true, false}) {
    MPI_Request write = MPI_REQUEST_NULL;
    MPI_Request reduction = MPI_REQUEST_NULL;
    const auto start_writing = [&] {
      EXPECT_OK(MPI_File_iwrite_at_all(file, MPI_Offset{4} * rank, &rank, 1, MPI_INT, &write));
    };
    int sum = 0;
    rank == 0 ? start_writing() : std::this_thread::sleep_for(50ms);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, op, world, &reduction);
    if (rank == 0) std::this_thread::sleep_for(computes ? 150ms : 10ms);
    MPI_Wait(&reduction, MPI_STATUS_IGNORE);
    if (rank != 0) start_writing();
    MPI_Wait(&write, MPI_STATUS_IGNORE);
    EXPECT_EQ(sum, size * last / 2);
  }
  EXPECT_EQ(calls_elsewhere, 0);
}

TEST_F(LanePair, LetsTheProgramsOperatorRunWhileASplitAccessEnds) {
  open();
  OwnedOp op;
  MPI_Op_create(add, 1, op.out());
  MPI_Request reduction = MPI_REQUEST_NULL;
  int sum = 0;
  if (rank != 0) std::this_thread::sleep_for(50ms);
  MPI_Iallreduce(&rank, &sum, 1, MPI_INT, op, world, &reduction);
  if (rank != 0) MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  EXPECT_OK(MPI_File_write_at_all_begin(file, MPI_Offset{4} * rank, &rank, 1, MPI_INT));
  EXPECT_OK(MPI_File_write_at_all_end(file, &rank, &status));
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  EXPECT_EQ(sum, size * last / 2);
  EXPECT_EQ(calls_elsewhere, 0);
}

}  // namespace
}  // namespace weft::test
