#pragma once

#include "link/tcp/search.hpp"

namespace weft::link::tcp {

/// Why a dialler calls. It goes into the hello as it is.
struct Errand {
  enum class Kind : std::uint16_t {
    open,    ///< Also when the answer to an earlier call was lost, and the listener has the line already.
    resume,  ///< From the end that opened the line.
    knock,   ///< From the other end: "my socket has broken; are you there, and will you resume?"
  };

  std::uint64_t line;
  /// Counts the opener's calls, so that one which was overtaken is known. In a knock, it counts sockets.
  std::uint64_t serial;
  std::uint64_t heard;
  net::Endpoint listener;  ///< The caller's own. An address of zeros means the one that the call comes from.
  Kind kind;
  std::uint16_t unused;
};

/// What the lines of one link share, beyond what their connections do.
struct Office {
  Commons& commons;
  const Context& context;
  Capabilities capabilities;
  Greeter& greeter;
  net::Endpoint listener;
  bool has_launcher;
  std::function<void(TcpConnection&)> on_opened;
};

/// One connection's life, from the first call through every socket that carries it.
///
/// Only the end that opened the line calls to resume it, so two calls never cross. But either end may be the
/// only one to see a break, or may need to learn that the other has died, so the other end knocks.
class Line final : TcpConnection::Keeper, Search::Client, Pinned {
 public:
  /// Dials.
  Line(Office& office, EngineId remote, std::vector<net::Endpoint> endpoints);
  /// Takes a call that opens a line.
  Line(Office& office, Greeter::Greeted greeted, const Errand& errand);

  [[nodiscard]] bool is_meant_by(const Errand& errand, EngineId caller) const noexcept;
  /// Takes a later call.
  void answer(Greeter::Greeted greeted, const Errand& errand);

  void on_tick(Duration elapsed);
  [[nodiscard]] bool has_ended() const noexcept { return connection_ ? connection_->has_ended() : !search_; }

 private:
  /// The answer to a call that resumes.
  struct Card {
    std::uint64_t sockets;
    std::uint64_t heard;
  };

  void open(Greeter::Greeted greeted);
  /// A launcher would tell us of its death. So if we lose it without that, it is only out of reach.
  [[nodiscard]] bool is_watched() const;
  void search(Duration silent_for);
  void knock_again_later() noexcept;
  void on_broken(bool was_silent) override;
  Blob errand() override;
  void on_found(Greeter::Greeted greeted, const net::Endpoint& where) override;
  void on_not_found(Error cause) override;

  Office& office_;
  EngineId remote_;
  std::uint64_t id_;
  bool is_opener_;
  std::vector<net::Endpoint> endpoints_;  // The one that worked last comes first.
  std::uint64_t serial_ = 0;
  std::uint64_t sockets_ = 0;  // How many the listening end has taken, after the first.
  std::unique_ptr<TcpConnection> connection_;
  std::optional<Search> search_;
  Duration until_next_knock_{};
};

}  // namespace weft::link::tcp
