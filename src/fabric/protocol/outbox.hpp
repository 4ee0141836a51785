#pragma once

#include <deque>

#include "fabric/protocol/frames.hpp"
#include "fabric/protocol/pump.hpp"
#include "fabric/protocol/tickets.hpp"

namespace weft::fabric {

/// All that goes to one peer. Control frames go first, then envelopes in the order posted, then bulk data.
/// A handler returns false if the frame breaks the protocol.
class Outbox final : public Pump {
 public:
  explicit Outbox(Exchange& exchange) noexcept : Pump(exchange) {}

  /// Until this is called, everything queues.
  void open(link::Connection& connection);
  /// Takes a step towards a goodbye. Returns whether all is sent, and every offer that is matched is taken.
  [[nodiscard]] bool wind_down();
  /// After our goodbye: nothing more is sent, and offers stay pending until end().
  void seal() noexcept;
  [[nodiscard]] bool is_sealed() const noexcept { return ended_ != Errc::ok; }
  /// Fails all that is pending, and all that is posted later.
  void end(Errc outcome);

  /// The short path: sends a whole message in one frame, or does nothing.
  [[nodiscard]] bool try_send(const Envelope& envelope, const Buffer& data,
                              link::Delivery delivery) noexcept {
    if (data.size >= short_limit_ || data.size > credit_) [[unlikely]]
      return false;
    std::byte* frame = connection_->reserve(header_size + data.size);
    if (frame == nullptr) [[unlikely]]
      return false;
    EagerHeader::of(FrameKind::eager, envelope, data.size).write(frame);
    fill({frame + header_size, data.size}, data, 0);
    connection_->commit(delivery);
    credit_ -= data.size;
    return true;
  }

  void post(Send& send, link::Delivery delivery);
  void cancel(Send& send);
  void cancel_all_in(std::uint64_t context);
  void send_control(const ControlFrame& frame);
  /// Connection::send_body(), for all that goes to this peer. `owner` may be null.
  [[nodiscard]] bool lend(Bytes frame, Bytes body, const Operation* owner);
  /// The peer cannot have what the link still holds, so its word must not free that buffer.
  [[nodiscard]] bool holds_body_of(const Operation& owner) noexcept;
  /// The peer answers when it has acted on all that was sent before. Only one is out at a time.
  void ping();
  [[nodiscard]] bool awaits_pong() const noexcept { return awaits_pong_; }
  [[nodiscard]] std::uint64_t pings_and_pongs() const noexcept { return pings_and_pongs_; }
  [[nodiscard]] const Tickets<Send>& offers() const noexcept { return offered_; }

  bool pump() override;
  [[nodiscard]] bool is_drained() const noexcept override {
    return controls_.empty() && queue_.empty() && streams_.empty();
  }

  [[nodiscard]] bool on_pull(const ControlFrame& frame);
  [[nodiscard]] bool on_taken(const ControlFrame& frame);
  [[nodiscard]] bool on_withdrawn(const ControlFrame& frame);
  [[nodiscard]] bool on_credit(const ControlFrame& frame);
  void on_ping();
  void on_goodbye() noexcept { heard_goodbye_ = true; }
  [[nodiscard]] bool on_pong() noexcept { return std::exchange(awaits_pong_, false); }

 private:
  /// A range of an offered message that the receiver has asked for.
  struct Stream {
    Send* send;
    Ticket receive;
    std::size_t offset;
    std::size_t end;
    bool as_bodies;
    std::size_t sent_of_stretch = 0;
  };

  bool advance(Send& send, link::Delivery delivery);
  bool pour(Send& send);
  bool offer(Send& send);
  bool advance(Stream& stream);
  bool put_control(const ControlFrame& frame) noexcept;
  void finish(Send& send, Errc outcome);
  [[nodiscard]] Errc outcome_of_cancelling(const Send& send) const noexcept;
  void forget_returned_bodies() noexcept;
  void update_short_limit() noexcept;

  std::size_t short_limit_ = 0;  // Zero while a message must queue behind others.
  std::size_t credit_ = 0;

  Errc ended_ = Errc::ok;
  List<Send, &Send::hook> queue_;
  std::deque<ControlFrame> controls_;
  std::deque<Stream> streams_;
  Tickets<Send> offered_;
  std::size_t being_pulled_ = 0;  // How many of those.
  bool has_offered_since_ping_ = false;
  bool awaits_pong_ = false;
  bool heard_goodbye_ = false;
  std::uint64_t pings_and_pongs_ = 0;
  std::vector<const Operation*> body_owners_;  // Of the bodies that the link may still hold, oldest first.
};

}  // namespace weft::fabric
