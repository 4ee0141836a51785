#pragma once

#include <deque>
#include <functional>

#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "bootstrap/lines/message.hpp"
#include "bootstrap/lines/ticker.hpp"

namespace weft::bootstrap {

/// Messages between two processes, in order and each once, over one TCP connection after
/// another.
///
/// A message is kept until the other end has acknowledged it, and is sent again on the next connection.
/// Neither end closes a connection in good order unless it is going for good; otherwise it resets it.
/// Silence is measured by the other host's kernel, which answers even while the process is stopped.
class Line final : public Mailbox, Watcher, Pinned {
 public:
  /// `patience` is WEFT_HOST_TIMEOUT. `on_farewell` is for the other end's hang-up.
  /// The two functions may do anything but destroy the line.
  Line(Poller& poller, Duration patience, std::function<void(const Message&)> deliver,
       std::function<void()> on_farewell);
  ~Line() override { hang_up(); }

  /// The other end of `socket` has proved itself. It takes the place of the connection so far.
  void attach(Fd socket);
  [[nodiscard]] bool is_attached() const noexcept { return static_cast<bool>(socket_); }

  /// Never waits.
  void post(const Message& message) override;

  /// Call it at each tick, unless is_at_rest(): the kernel then keeps watch.
  void on_tick();
  [[nodiscard]] bool is_at_rest() const noexcept { return socket_ && unacknowledged_.empty(); }
  /// There is no connection, but the other host is known to be there.
  void note_sign_of_life() noexcept { unheard_ = {}; }
  /// The other host has been out of reach for so long that it must now be reported.
  [[nodiscard]] bool has_run_out() const noexcept;

  /// For good: nothing more is sent or delivered.
  void hang_up();

  /// How long a connection may be silent before another is tried.
  [[nodiscard]] static Duration probing_time(Duration patience) noexcept;

 private:
  struct Header {
    std::uint64_t number;    // Counts from 1. Zero in a receipt.
    std::uint64_t received;  // The last that the sender has had from us.
    std::uint32_t size;
    Topic topic;
    std::uint16_t unused;
  };

  void on_ready(int fd) override;
  void receive();
  void take_frames();
  void flush();
  bool load_next_frame();
  void drop(int error);

  Poller& poller_;
  Duration patience_;
  std::function<void(const Message&)> deliver_;
  std::function<void()> on_farewell_;
  Fd socket_;
  bool has_hung_up_ = false;
  bool was_reset_ = false;  // A write has found that out, so a read no longer will.
  Duration unheard_{};

  std::deque<Message> unacknowledged_;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t loaded_ = 0;  // The last that has been started on this connection.
  Header header_{};           // Of the frame that is being written,
  std::shared_ptr<const Blob> body_;
  std::size_t unwritten_ = 0;
  bool is_waiting_for_room_ = false;

  Blob incoming_;
  std::uint64_t received_ = 0;
  bool owes_receipt_ = false;
};

/// Closes a socket so that its other end does not take it for a farewell.
void reset_connection(Fd& socket) noexcept;

}  // namespace weft::bootstrap
