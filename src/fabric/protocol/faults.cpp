#include "fabric/protocol/faults.hpp"

#include "fabric/protocol/exchange.hpp"

namespace weft::fabric {

void Revocations::add(std::uint64_t context) {
  contexts_.insert(context);
  any_ = true;
}

bool Revocations::look_up(std::uint64_t context) const noexcept { return contexts_.contains(context); }

PeerId Exchange::failure_in(std::uint64_t context) const noexcept {
  return first_failed != no_peer && referee != nullptr ? referee->failure_in(context) : first_failed;
}

void Exchange::fail_posted(Receive& receive, PeerId cause, Errc outcome) noexcept {
  const bool stalls = receive.is_patient && receive.depends_on == every_peer && outcome != Errc::revoked;
  if (stalls && receive.on_done != nullptr) return;  // Nobody is there to be told.
  if (!stalls) posted.erase(receive);
  receive.message.peer = cause;
  completions.complete(receive, stalls ? Errc::try_again : outcome);
}

}  // namespace weft::fabric
