#pragma once

#include <mutex>

#include "base/proxy_call.hpp"
#include "base/unix_socket.hpp"
#include "fabric/proxy/daemon.hpp"
#include "link/proxy/relay.hpp"

// The daemon's side of errands.hpp. Each service runs on its caller's thread until the errand is over.
// An error that it returns is the caller's last answer.
namespace weft::fabric::proxy {

/// What `weft proxy status` shows of a caller that has a link. Any thread may read it.
class Account : Pinned {
 public:
  /// `tallies` go with the status's traffic, one by one.
  void publish(const ClientStatus& status);
  [[nodiscard]] std::optional<ClientStatus> read() const;

  std::array<link::proxy::Tally, 2> tallies{};

 private:
  mutable std::mutex mutex_;
  std::optional<ClientStatus> status_;
};

struct Caller {
  /// Root or the proxy's own user, who could do by themselves whatever the proxy can.
  [[nodiscard]] bool is_master() const noexcept;
  /// Keeps others from borrowing a proxy's right to the system's ports.
  [[nodiscard]] Result<> may_listen_on(std::uint16_t port) const;
  /// Sleeps until the call or `also` is readable. False if the caller has died instead.
  [[nodiscard]] bool await(int also = -1) const noexcept;
  /// Its next message, however long that takes.
  [[nodiscard]] Result<Blob> hear_next() const;

  const DaemonOptions& options;
  int stopping;  ///< Readable once the daemon is to end.
  ProxyCall call;
  Credentials identity;
  Fd process;  ///< A killed caller's socket stays open if it had forked. Its pidfd tells the truth.
  Account account;
};

[[nodiscard]] Result<> serve_link(Caller& caller, WireReader& request);

[[nodiscard]] Result<> serve_launcher(const Caller& caller, WireReader& request);
[[nodiscard]] Result<> serve_knock(const Caller& caller, WireReader& request);
[[nodiscard]] Result<> serve_side_door(const Caller& caller, WireReader& request);
[[nodiscard]] Result<> serve_inquiry(const Caller& caller, WireReader& request);
[[nodiscard]] Result<> serve_interfaces(const Caller& caller);
[[nodiscard]] Result<> serve_open_port(const Caller& caller);
[[nodiscard]] Result<> serve_call_port(const Caller& caller, WireReader& request);

}  // namespace weft::fabric::proxy
