#pragma once

#include "fabric/engine.hpp"

namespace weft::mpi {

/// Sends a copy of what `message` describes, charged to the attached buffer. `message` itself is not posted.
void send_buffered(fabric::Entry& entry, const fabric::Send& message);

}  // namespace weft::mpi
