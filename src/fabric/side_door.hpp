#pragma once

#include "base/net/interfaces.hpp"
#include "fabric/door.hpp"

// For a face that opens and closes listening ports while its engine runs. No traffic goes through these.
// `proxy` is the socket of the proxy whose host is meant, or empty for this one.
namespace weft::fabric {

/// A port that gives a card, such as an engine's address, to each caller that proves the key. It is free
/// again once this has gone.
class SideDoor : Pinned {
 public:
  /// On one address, at its port or else a free one. It fails like net::listen_on().
  [[nodiscard]] static Result<std::unique_ptr<SideDoor>> take(const std::string& proxy,
                                                              const net::Endpoint& where);
  /// It fails like net::listen_everywhere(). With no range, a proxy uses its own.
  [[nodiscard]] static Result<std::unique_ptr<SideDoor>> take_everywhere(const std::string& proxy,
                                                                         net::PortRange ports);
  virtual ~SideDoor() = default;

  /// Callers wait until then. The poller drives the door, and must outlive it.
  [[nodiscard]] virtual Result<> open(Poller& poller, const Key& key, Blob card) = 0;

  const std::uint16_t port;

 protected:
  explicit SideDoor(std::uint16_t taken) noexcept : port(taken) {}
};

using OnCard = std::function<void(Result<Blob>)>;

/// Asks at a side door for its card, as Knock::start() does at a door. The code is `denied` for another key.
[[nodiscard]] std::unique_ptr<Knock> ask_for_card(const std::string& proxy, Poller& poller,
                                                  const net::Endpoint& door, const Key& key, Duration limit,
                                                  OnCard on_card);

[[nodiscard]] Result<net::Interfaces> host_interfaces(const std::string& proxy);

}  // namespace weft::fabric
