#pragma once

#include <unordered_map>

#include "dat/station.hpp"
#include "dat/wire.hpp"

namespace weft::dat {

class Connection;
class ServicePoint;

/// A station's connections, the peers that they share, and the lobby where requests for more come in.
class Switchboard : Pinned {
 public:
  explicit Switchboard(Station& station);
  /// Takes no more requests.
  void close();

  /// Returns the connection's number.
  [[nodiscard]] std::int32_t enrol(Connection& connection);
  /// The engine forgets a peer with its last connection.
  [[nodiscard]] fabric::PeerId hold_peer(const fabric::Address& address);
  void strike_off(const Connection& connection);
  [[nodiscard]] Connection* find(std::int32_t number) const noexcept;

  /// Keeps its own copy of the data.
  void send(fabric::PeerId peer, const fabric::Envelope& envelope, Bytes data);

  std::unordered_map<DAT_CONN_QUAL, ServicePoint*> service_points;

 private:
  struct Letter;

  void release_peer(fabric::PeerId peer);
  void on_request();
  void on_proxy_ended();
  void put_through(WireReader in);

  Station& station_;
  std::unordered_map<std::int32_t, Connection*> connections_;
  std::int32_t last_number_ = 0;
  std::unordered_map<fabric::PeerId, std::size_t> holds_;
  bool is_closed_ = false;
  Reporting<fabric::Receive, Switchboard> lobby_;
  std::array<std::byte, 4 * kib> request_;
};

}  // namespace weft::dat
