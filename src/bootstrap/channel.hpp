#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/wire.hpp"

namespace weft::bootstrap {

/// New fields go at the end of a message and need no new version.
inline constexpr std::uint16_t protocol_version = 1;
inline constexpr std::size_t largest_frame = 256 * mib;

enum class Kind : std::uint16_t {
  hello,         ///< From a process: the rank that it was started as.
  welcome,       ///< From the launcher: a Place, with the call page as passenger.
  bystander,     ///< From the launcher: that rank is taken, by whoever started this process.
  refusal,       ///< From the launcher: why not, as text.
  contribution,  ///< From a rank: its part of the exchange.
  table,         ///< From the launcher: every rank's part.
  leave,
  abort,
  death,       ///< From the launcher, after the table: a rank that has ended without leaving.
  lost_touch,  ///< From a rank: another that it cannot reach.
  leaving,     ///< From a rank: it is about to close its links.
  question,    ///< To a rank, after the table: a Question. To a Desk: whether the ranks are wanted.
  answer,  ///< From a rank: the question's serial and its Portraits. From a Desk: its version and a Picture.
};

struct FrameHeader {
  std::uint16_t version;
  Kind kind;
  std::uint32_t size;  ///< Of what follows.
};

struct Frame {
  Kind kind;
  Blob body;
  Fd passenger;
};

/// Frames over a non-blocking Unix stream socket, between a rank and its launcher.
class Channel {
 public:
  explicit Channel(Fd socket) noexcept : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

  /// Sends what fits, and keeps the rest for flush(). Only a channel's first frame may have a passenger.
  /// A broken connection shows in receive(), and at the other end.
  void send(Kind kind, Bytes body = {}, int passenger = -1);
  /// Returns whether nothing is left to send.
  bool flush(int passenger = -1);

  /// The next frame, if all of it is here. Fails with `peer_closed` after the last, with `bad_frame`, or with
  /// trouble().
  [[nodiscard]] Result<std::optional<Frame>> receive();

  /// What this process lacked, if that is what has broken the connection.
  [[nodiscard]] const std::optional<Error>& trouble() const noexcept { return trouble_; }

  // These sleep for as long as it takes.
  void send_and_wait(Kind kind, Bytes body = {});
  [[nodiscard]] Result<Frame> wait_for_frame();

 private:
  /// Reads until `incoming_` holds `size` bytes, and returns whether it does.
  Result<bool> fill(std::size_t size);
  void note_failure_of(std::string_view step);
  void sleep_until(short events) const noexcept;

  Fd socket_;
  Blob incoming_;
  Fd passenger_;
  Blob outgoing_;
  std::size_t sent_ = 0;
  std::optional<Error> trouble_;
};

}  // namespace weft::bootstrap
