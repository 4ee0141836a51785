#pragma once

#include <deque>

#include "base/net/socket.hpp"
#include "link/greeter.hpp"
#include "link/tcp/tcp_connection.hpp"

namespace weft::link::tcp {

/// Looks for one engine at several addresses. The calls start a moment apart and run side by side, and the
/// first at which that engine proves itself is kept. An address that may only be out of order is tried again
/// and again.
class Search : Pinned {
 public:
  /// Each callback but errand() is the last, and may destroy the search.
  class Client {
   public:
    virtual ~Client() = default;
    /// For each call's hello.
    [[nodiscard]] virtual Blob errand() = 0;
    virtual void on_found(Greeter::Greeted greeted, const net::Endpoint& where) = 0;
    /// The code is `try_again` if the engine is there and has said no.
    virtual void on_not_found(Error cause) = 0;
  };

  struct Plan {
    EngineId remote;
    std::vector<net::Endpoint> endpoints;  ///< Best first, and not empty.
    /// How long no host may answer. One that has taken the call, for a process that is stopped, does answer.
    Duration patience;
    /// Set if the engine has been at the first endpoint. If it is then not there for this long, it is
    /// nowhere.
    std::optional<Duration> longest_absence;
  };

  /// Makes the first call. The client hears nothing before this returns.
  Search(Commons& commons, const Context& context, const Capabilities& ours, Client& client, Plan plan);

  void on_tick(Duration elapsed);

 private:
  /// One address, and the call to it if there is one.
  struct Way final : Greeter::Host {
    Way(Search& whole, const net::Endpoint& address) : search(whole), endpoint(address) {}

    void on_proved() override;
    void on_greeted(Greeter::Greeted greeted) override;
    void on_turned_down(EngineId dialled, Error cause) override;
    void on_greeting_failed(EngineId dialled, Error cause) override;

    Search& search;
    net::Endpoint endpoint;
    std::optional<Greeter> call;
    int socket = -1;
    Duration next_call{};  // Like all times here, since the search began.
    Duration pause{};
    std::optional<Error> failure;

    /// Something else is there, or nothing.
    [[nodiscard]] bool is_wrong() const noexcept { return failure && failure->code != Errc::try_again; }
  };

  bool call(Way& way);
  void call_next();
  void note_failure(Way& way, Error cause);
  [[nodiscard]] bool is_answering(const Way& way) const noexcept;
  [[nodiscard]] bool is_hopeless() const noexcept;
  [[nodiscard]] Error explanation() const;

  Commons& commons_;
  const Context& context_;
  Capabilities ours_;
  Client& client_;
  Plan plan_;
  std::deque<Way> ways_;  // Those tried so far.
  const Way* proved_ = nullptr;
  Duration now_{};
  Duration last_start_{};
  Duration silence_{};
  Duration absence_{};
};

}  // namespace weft::link::tcp
