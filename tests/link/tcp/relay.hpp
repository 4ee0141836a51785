#pragma once

#include <list>

#include "base/net/socket.hpp"
#include "link/rig.hpp"

namespace weft::link {

/// Stands between a dialler and a station like a router, and resets a connection at a byte of the test's
/// choice. What it has read and not passed on is lost with it. It turns with the station.
class Relay final : Watcher, Pinned {
 public:
  /// Which ends learn of a reset.
  enum class Told : std::uint8_t { both, dialler, listener };

  explicit Relay(const Station& listener, Poller& poller);
  ~Relay() override;

  /// For Station::dial().
  [[nodiscard]] Blob address() const { return WireWriter().put(endpoint_).take(); }
  void reset_all(Told told = Told::both);

  /// How many more bytes pass, in either direction, before the next reset. It is asked again after each.
  std::function<std::size_t()> next_allowance;
  std::size_t allowance = SIZE_MAX;
  Told told_next = Told::both;
  std::size_t resets = 0;
  Blob from_latest_dialler;  ///< The start of what it has said.
  std::size_t bytes_passed = 0;

 private:
  struct End {
    Fd socket;
    Blob waiting;  // To be written to it.
    bool has_closed = false;
  };
  using Call = std::array<End, 2>;

  void on_ready(int fd) override;
  bool pass(End& from, End& to);
  void hang_up(Call& call, Told told);

  Poller& poller_;
  net::Endpoint target_;
  net::Endpoint endpoint_ = net::parse_ip("127.0.0.1").value();
  Fd listener_ = net::listen_on(endpoint_).value();
  std::list<Call> open_;
  std::vector<Fd> left_dangling_;
};

}  // namespace weft::link
