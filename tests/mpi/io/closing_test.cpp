#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "mpi/io/files.hpp"

namespace {

bool is_device_broken = false;

}  // namespace

// The library gets this one, since no test can make a real device fail.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved.
extern "C" [[gnu::visibility("default")]] int fdatasync(int fd) {
  if (!is_device_broken) return static_cast<int>(::syscall(SYS_fdatasync, fd));
  errno = EIO;
  return -1;
}

namespace weft::test {
namespace {

class Closing : public Files {
 protected:
  int close_with_a_broken_device() {
    is_device_broken = rank == last;
    const int code = MPI_File_close(&file);
    is_device_broken = false;
    return code;
  }
};

TEST_F(Closing, TellsAllRanksOfAWriteThatNeverReachedTheDevice) {
  open();
  EXPECT_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, &status));
  EXPECT_TRUE(failed_with(close_with_a_broken_device(), MPI_ERR_IO, "cannot sync"));
  EXPECT_EQ(file, MPI_FILE_NULL);
}

TEST_F(Closing, SparesTheDeviceIfNothingIsToBeKept) {
  fill({1});
  for (const int mode : Ints{MPI_MODE_RDONLY, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE}) {
    open(mode);
    EXPECT_OK(close_with_a_broken_device());
  }
}

}  // namespace
}  // namespace weft::test
