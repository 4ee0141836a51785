#pragma once

#include <functional>
#include <list>

#include "base/key.hpp"
#include "base/net/socket.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "base/wire.hpp"

// How an agent gets a connection to the launcher, on which both have proved that they hold the launch's key.
//
//     Caller                        Gate
//     host, nonce               ->
//                               <-  nonce, proof
//     proof                     ->
//
// A proof covers the host, both nonces and the prover's role, so it cannot be replayed or reflected.
namespace weft::launch {

using Nonce = std::array<std::byte, 16>;

struct Knock {
  std::uint32_t magic;
  std::int32_t host;
  std::uint64_t agent;  ///< Tells two apart, should a host have been sent for twice.
  Nonce nonce;
};

/// The ranks' key is derived on each host, so that it never crosses the network.
[[nodiscard]] Key job_key_from(const Key& launch_key);

/// The launcher's port.
class Gate final : Watcher, Pinned {
 public:
  Gate(Poller& poller, const Key& key, std::function<void(const Knock&, Fd socket)> admit)
      : poller_(poller), key_(key), admit_(std::move(admit)) {}
  ~Gate() override;

  /// Returns where callers may find it.
  [[nodiscard]] Result<std::vector<net::Endpoint>> open(net::PortRange ports, std::size_t hosts);

 private:
  struct Visit {
    Fd socket;
    Blob received;
    std::optional<Knock> knock;
    Nonce nonce{};
  };
  using Visits = std::list<Visit>;

  void on_ready(int fd) override;
  void accept_callers();
  /// Returns whether the visit may go on.
  bool advance(Visit& visit);
  void send_away(Visits::iterator visit);

  Poller& poller_;
  Key key_;
  std::function<void(const Knock&, Fd socket)> admit_;
  Fd listener_;
  std::size_t most_visits_ = 0;
  Visits visits_;  // Oldest first.
};

/// Tries the launcher's addresses side by side, and keeps the first that proves to be the launcher.
class Caller final : Watcher, Pinned {
 public:
  Caller(Poller& poller, const Key& key, int host, const std::vector<net::Endpoint>& endpoints,
         Duration patience, std::function<void(Fd socket)> on_through);
  ~Caller() override { stop(); }

  /// Call it at each tick until one gets through. The first time, only the likeliest address is tried.
  void try_again();

  /// Where the launcher was last, a connection has been taken but not answered: it is stopped, or busy.
  [[nodiscard]] bool is_kept_waiting() const;
  /// For how long nobody has been listening there.
  [[nodiscard]] Duration refused_for() const noexcept { return refused_for_; }
  /// What became of each address.
  [[nodiscard]] std::string account() const;

 private:
  struct Attempt {
    net::Endpoint endpoint;
    Fd socket;
    Duration age{};
    std::optional<Knock> knock;
    Blob received;
    std::string failure = "no answer";
    bool was_refused = false;
  };

  void on_ready(int fd) override;
  void dial(Attempt& attempt);
  Result<bool> advance(Attempt& attempt);
  void close(Attempt& attempt);
  void stop();

  Poller& poller_;
  Key key_;
  int host_;
  std::uint64_t agent_ = make_random<std::uint64_t>();
  Duration patience_;
  std::function<void(Fd socket)> on_through_;
  std::vector<Attempt> attempts_;  // The likeliest first.
  bool is_calling_ = false;
  bool has_been_through_ = false;
  Duration refused_for_{};
};

}  // namespace weft::launch
