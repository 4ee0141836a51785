#pragma once

#include "mpi/common/constants.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

struct AttachedBuffer {
  void* address = nullptr;
  Count size = 0;
  bool is_automatic = false;  ///< MPI_BUFFER_AUTOMATIC, which has no limit.
};

/// Where a communicator, a session or the process keeps its buffer. Guarded by the engine.
using BufferSlot = std::unique_ptr<CommPart>;

[[nodiscard]] BufferSlot& process_buffer() noexcept;

void attach_buffer(BufferSlot& slot, AttachedBuffer buffer);
/// Waits until every message that is in the buffer now has left.
void flush_buffer(BufferSlot& slot);
[[nodiscard]] Handle start_flush(BufferSlot& slot);
/// Flushes it too.
AttachedBuffer detach_buffer(BufferSlot& slot);

}  // namespace weft::mpi
