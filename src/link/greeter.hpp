#pragma once

#include <list>
#include <vector>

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
    Blob card;  ///< The answer to our inquiry.
  };

  class Host {
   public:
    virtual ~Host() = default;
    /// Make the connection, and offer it with Greeter::introduce().
    virtual void on_greeted(Greeted greeted) = 0;
    virtual void on_greeting_failed(EngineId dialled, Error cause) = 0;
    /// The answer to a stranger's inquiry.
    [[nodiscard]] virtual Blob card() const { return {}; }
  };

  Greeter(const Context& context, const Capabilities& ours, Host& host)
      : context_(context), ours_(ours), host_(host) {}
  ~Greeter() override;

  [[nodiscard]] Result<> listen(Fd listener);
  /// `socket` is connected, or connecting.
  [[nodiscard]] Result<> call(Fd socket, EngineId remote);

  /// Asks the owner whether it wants the connection, and tells a dialler the verdict.
  [[nodiscard]] Receiver* introduce(const Greeted& greeted, int socket, Connection& connection) const;
  /// In place of that, for a socket that is to carry no link: tells a dialler that it is welcome.
  static void welcome(const Greeted& greeted);

 private:
  struct Visit {
    Fd socket;
    Handshake handshake;
    bool connecting = false;
    Blob received;
  };
  using Visits = std::list<Visit>;

  void on_ready(int fd) override;
  void accept_from(int listener);
  void make_room_for_a_stranger();
  Result<> advance(Visit& visit);
  Visit remove(Visits::iterator visit);

  Context context_;
  Capabilities ours_;
  Host& host_;
  std::vector<Fd> listeners_;
  Fd spare_;       // Given up when descriptors run out, so that a caller can be accepted and sent away.
  Visits visits_;  // Oldest first.
};

}  // namespace weft::link
