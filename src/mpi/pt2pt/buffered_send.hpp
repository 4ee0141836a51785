#pragma once

#include "fabric/engine.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// Sends a copy of what `message` describes. `message` itself is not posted. The copy is charged to the
/// communicator's buffer, or else to its session's, or else to the process's.
void send_buffered(fabric::Entry& entry, const fabric::Send& message, Comm& comm);

}  // namespace weft::mpi
