#pragma once

#include <array>

#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "launch/message.hpp"

namespace weft::launch {

enum class Stream : std::uint8_t { input, output, error };

/// Carries the standard streams between a pipe at one end of a line and a pipe at the other.
///
/// Only so much of each is under way. So a reader that stalls holds up its writer, and never the line.
class Tunnel final : Watcher, Pinned {
 public:
  Tunnel(Poller& poller, Mailbox& other_end) noexcept : poller_(poller), other_end_(other_end) {}
  ~Tunnel() override;

  void send_from(Stream stream, Fd pipe);
  void receive_into(Stream stream, Fd pipe);

  /// Returns whether the message was the tunnel's.
  bool hear(const Message& message);
  /// The other end has gone. What has come from it is still passed on.
  void cut();
  [[nodiscard]] bool has_received_all() const;

 private:
  struct End {
    Fd pipe;
    bool is_sending = false;
    bool is_watched = false;
    std::size_t credit = 0;  // Of one that sends.
    std::string backlog;     // Of one that receives.
    bool is_complete = false;
  };

  void on_ready(int fd) override;
  void read(Stream stream);
  void write(Stream stream);
  void set_watched(End& end, bool wanted);
  void close(End& end);
  End& end_of(Stream stream) { return ends_[static_cast<std::size_t>(stream)]; }

  Poller& poller_;
  Mailbox& other_end_;
  std::array<End, 3> ends_;
};

}  // namespace weft::launch
