#pragma once

#include "dat/adapter.hpp"
#include "dat/station.hpp"

namespace weft::dat {

/// The TCP port at which a service point with that qualifier listens.
[[nodiscard]] constexpr std::uint16_t port_of(DAT_CONN_QUAL qualifier) noexcept {
  constexpr DAT_CONN_QUAL first = 1024;  // Those before it need privileges.
  constexpr DAT_CONN_QUAL end = 65536;
  return qualifier >= first && qualifier < end ? qualifier : first + qualifier % (end - first);
}

/// Finds the engine behind a service point, and times the whole attempt to connect.
class Finder : Pinned {
 public:
  /// Each call may destroy the finder.
  class Client {
   public:
    virtual ~Client() = default;
    virtual void on_found(const fabric::Address& address) = 0;
    virtual void on_given_up(DAT_EVENT_NUMBER event) = 0;
  };

  Finder(Station& station, Client& client, const net::Endpoint& host, DAT_CONN_QUAL qualifier,
         DAT_TIMEOUT timeout);
  ~Finder();

 private:
  struct Attempt;

  void dial();
  void on_alarm();
  void on_answer(const joining::Dial& dial);

  Station& station_;
  Client& client_;
  std::string door_;
  Instant start_;
  Instant deadline_;
  Instant next_attempt_ = Instant::max();
  Duration pause_;
  Alarm alarm_;
  Attempt* attempt_ = nullptr;
};

}  // namespace weft::dat
