#pragma once

#include "fabric/engine.hpp"

namespace weft::fabric {

/// A look inside an engine, for whoever explains why it waits. The engine must be held while this lives.
/// Traffic counts only with the first `peers` peers, which are those of the engine's own job.
class Survey {
 public:
  Survey(Engine& engine, std::uint32_t peers) noexcept : engine_(engine), peers_(peers) {}

  // Each leads to the rest of its queue, oldest first.
  [[nodiscard]] const LongWait* first_long_wait() const noexcept {
    return engine_.waiter_.long_waits().front();
  }
  [[nodiscard]] const Receive* first_receive() const noexcept { return engine_.exchange_.posted.front(); }
  [[nodiscard]] const Arrival* first_arrival() const noexcept { return engine_.exchange_.arrivals.front(); }

  /// Those that wait for their receives.
  template <class Visitor>
  void for_each_offer(const Visitor& visit) const {
    engine_.peers_.for_each([&](Peer& peer) { peer.outbox().offers().for_each(visit); });
  }
  [[nodiscard]] bool has_used(PeerId peer) const noexcept { return engine_.peers_.find(peer) != nullptr; }

  /// Whether a connection is being made, a transfer has begun and not ended, or a ping is not answered.
  [[nodiscard]] bool has_traffic_under_way() const {
    bool is_quiet = true;
    for_each_living_peer([&](Peer& peer) { is_quiet &= peer.is_quiet(); });
    return !is_quiet;
  }
  /// It grows with every completion, every message that comes early, and all that is sent in answer to a
  /// peer.
  [[nodiscard]] std::uint64_t mark() const {
    std::uint64_t sum = engine_.completions() + engine_.exchange_.counters.early_messages;
    for_each_living_peer([&](Peer& peer) { sum += peer.frames_of_work(); });
    return sum;
  }
  /// A peer answers once it has acted on all that we have sent it.
  void ping_all() const {
    for_each_living_peer([](Peer& peer) { peer.outbox().ping(); });
  }

 private:
  template <class Visitor>
  void for_each_living_peer(const Visitor& visit) const {
    for (std::uint32_t index = 0; index < peers_; ++index) {
      Peer* peer = engine_.peers_.find(PeerId{index});
      if (peer != nullptr && peer->state() != Peer::State::ended) visit(*peer);
    }
  }

  Engine& engine_;
  std::uint32_t peers_;
};

}  // namespace weft::fabric
