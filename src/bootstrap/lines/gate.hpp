#pragma once

#include <functional>
#include <list>

#include "base/key.hpp"
#include "base/listening_socket.hpp"
#include "base/net/socket.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "bootstrap/lines/line.hpp"

// How a Line gets a connection on which both ends have proved that they hold the key.
//
//     Caller                        Gate
//     number, nonce             ->
//                               <-  nonce, proof
//     proof                     ->
//
// A proof covers the number, both nonces and the prover's role, so it cannot be replayed or reflected.
namespace weft::bootstrap {

using Nonce = std::array<std::byte, 16>;

struct Knock {
  std::uint32_t magic;
  std::int32_t number;     ///< The caller's host, or its rank.
  std::uint64_t identity;  ///< Tells two apart, should a host have been sent for twice.
  Nonce nonce;
};

/// A port that admits those who hold the key, and drops all others.
class Gate final : Watcher, Pinned {
 public:
  Gate(Poller& poller, const Key& key, std::function<void(const Knock&, Fd socket)> admit)
      : poller_(poller), key_(key), admit_(std::move(admit)) {}
  ~Gate() override;

  /// Returns where callers may find it.
  [[nodiscard]] Result<std::vector<net::Endpoint>> open(net::PortRange ports, std::size_t callers);

  /// Drops the callers that have proved nothing for so long. Call it at each tick, unless is_at_rest().
  void on_tick(Duration patience);
  [[nodiscard]] bool is_at_rest() const noexcept { return visits_.empty(); }

 private:
  struct Visit {
    Fd socket;
    Blob received;
    std::optional<Knock> knock;
    Nonce nonce{};
    Duration age{};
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
  ListeningSocket listener_;
  std::size_t most_visits_ = 0;
  Visits visits_;  // Oldest first.
};

/// Tries a gate's addresses side by side, and keeps the first that proves to be that gate.
class Caller final : Watcher, Pinned {
 public:
  Caller(Poller& poller, const Key& key, int number, const std::vector<net::Endpoint>& endpoints,
         Duration patience, std::function<void(Fd socket)> on_through);
  ~Caller() override { stop(); }

  /// Call it at each tick until one gets through. The first time, only the likeliest address is tried.
  void try_again();

  /// Call it at each tick, for the line that takes our connections. It calls again when that has none.
  void tend(Line& line);
  /// The gate has been out of reach for too long, or is no longer there.
  [[nodiscard]] bool has_lost(const Line& line) const noexcept;
  /// Some address has taken our call and not answered it, as the host of a stopped process does.
  [[nodiscard]] bool is_put_on_hold() const;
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
  [[nodiscard]] bool is_on_hold(const Attempt& attempt) const;
  void dial(Attempt& attempt);
  Result<bool> advance(Attempt& attempt);
  void close(Attempt& attempt);
  void stop();

  Poller& poller_;
  Key key_;
  int number_;
  std::uint64_t identity_ = make_random<std::uint64_t>();
  Duration patience_;
  std::function<void(Fd socket)> on_through_;
  std::vector<Attempt> attempts_;  // The likeliest first.
  bool is_calling_ = false;
  bool has_been_through_ = false;
  Duration refused_for_{};
};

}  // namespace weft::bootstrap
