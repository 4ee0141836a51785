#pragma once

#include "mpi/one_sided/window.hpp"

// The calls that open, complete and close a window's epochs. One that comes in the wrong epoch raises
// MPI_ERR_RMA_SYNC and changes nothing. One that finds that an access has failed still ends its epoch.
namespace weft::mpi {

/// Bits, numbered as in the standard ABI. Weft has no use for the others.
struct Assertions {
  [[nodiscard]] bool no_check() const noexcept { return (bits & 1024) != 0; }
  [[nodiscard]] bool no_succeed() const noexcept { return (bits & 16384) != 0; }

  int bits = 0;
};

enum class LockType : bool { shared, exclusive };
using Reach = one_sided::Traffic::Reach;

void fence(Assertions assertions, Window& window);

/// MPI_Win_post, MPI_Win_wait and MPI_Win_test
void begin_exposure(const Group& origins, Assertions assertions, Window& window);
void end_exposure(Window& window);
[[nodiscard]] bool try_end_exposure(Window& window);
/// MPI_Win_start, which waits for the targets, and MPI_Win_complete
void begin_access(const Group& targets, Assertions assertions, Window& window);
void end_access(Window& window);

void lock(LockType type, int rank, Assertions assertions, Window& window);
void unlock(int rank, Window& window);
void lock_all(Assertions assertions, Window& window);
void unlock_all(Window& window);

void flush(int rank, Window& window, Reach reach);
void flush_all(Window& window, Reach reach);
void synchronize_memory(Window& window);

/// Raises unless the window could be freed. A fence's epoch does not count.
void require_no_epoch(Window& window);
/// Returns when the accesses of all ranks are done. It is collective.
void complete_together(Window& window);

}  // namespace weft::mpi
