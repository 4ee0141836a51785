#include "mpi/collective/collectives.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/pt2pt/buffered_send.hpp"
#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {

// The connections stay, since other communicators may need them, or soon will. The engine forgets a guest
// that no group has once that process has ended.
void disconnect(Comm& comm) {
  if (comm.is_predefined()) free_comm(comm);  // Which refuses.
  {
    fabric::Entry entry = engine().enter();
    engine().wait(entry,
                  [&] { return !has_buffered_sends_on(comm) && !request_table.has_abandoned_on(comm); });
  }
  try {
    barrier(comm);
  } catch (const Problem&) {  // NOLINT(bugprone-empty-catch)
    // Whoever has failed is as disconnected as can be.
  }
  free_comm(comm);
}

}  // namespace weft::mpi
