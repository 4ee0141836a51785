#pragma once

#include <list>
#include <vector>

#include "base/listening_socket.hpp"
#include "link/handshake.hpp"

namespace weft::link {

/// Accepts stream sockets and takes them through the handshake, for any link that starts from one.
class Greeter final : Watcher, Pinned {
 public:
  /// A socket whose other end has proved itself.
  struct Greeted {
    Fd socket;
    EngineId remote;
    Capabilities agreed;
    bool we_dialled;
    Blob card;  ///< See Handshake::card().
  };

  class Host {
   public:
    virtual ~Host() = default;
    /// Make the connection, and offer it with Greeter::introduce().
    virtual void on_greeted(Greeted greeted) = 0;
    virtual void on_greeting_failed(EngineId dialled, Error cause) = 0;
    virtual void on_turned_down(EngineId dialled, Error cause) {
      on_greeting_failed(dialled, std::move(cause));
    }
    /// The engine that we dialled has proved itself. It alone of these calls must not destroy the greeter.
    virtual void on_proved() {}
    /// The answer to a stranger's inquiry.
    [[nodiscard]] virtual Blob card() const { return {}; }
  };

  Greeter(const Context& context, const Capabilities& ours, Host& host)
      : context_(context), ours_(ours), host_(host) {}
  ~Greeter() override;

  [[nodiscard]] Result<> listen(Fd listener);
  /// Also hangs up on those who are still proving themselves.
  void stop_listening() noexcept;
  [[nodiscard]] bool has_strangers() const noexcept { return strangers_ != 0; }
  [[nodiscard]] std::size_t own_calls() const noexcept { return visits_.size() - strangers_; }
  /// Hangs up on callers for whom the calls of this add up to `patience`. A true peer dials again.
  void send_away_idlers(Duration elapsed, Duration patience);

  /// `socket` is connected, or connecting.
  [[nodiscard]] Result<> call(Fd socket, EngineId remote, Bytes errand = {});

  /// Asks the owner whether it wants the connection, and tells a dialler the verdict.
  [[nodiscard]] Receiver* introduce(const Greeted& greeted, int socket, Connection& connection) const;
  /// In place of that, for a socket that makes no new connection: these tell a dialler the verdict.
  static void welcome(const Greeted& greeted, Bytes card = {});
  static void turn_down(const Greeted& greeted);
  /// Unlike one that is turned down, a dialler that is refused does not call again.
  static void refuse(const Greeted& greeted, std::string_view reason);

 private:
  struct Visit {
    Fd socket;
    Handshake handshake;
    bool connecting = false;
    Blob received;
    Duration waited{};
  };
  using Visits = std::list<Visit>;

  void on_ready(int fd) override;
  void accept_from(ListeningSocket& listener);
  Result<> advance(Visit& visit);
  Visit remove(Visits::iterator visit);

  Context context_;
  Capabilities ours_;
  Host& host_;
  std::vector<ListeningSocket> listeners_;
  Visits visits_;  // Oldest first.
  std::size_t strangers_ = 0;
};

}  // namespace weft::link
