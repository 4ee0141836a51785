#pragma once

#include "fabric/engine.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// Sends a copy of what `message` describes. `message` itself is not posted. The copy is charged to the
/// communicator's buffer, or else to its session's, or else to the process's.
void send_buffered(fabric::Entry& entry, const fabric::Send& message, Comm& comm);

/// Whether such a copy is still under way, whichever buffer pays for it. The engine is held.
[[nodiscard]] bool has_buffered_sends_on(const Comm& comm) noexcept;

}  // namespace weft::mpi
