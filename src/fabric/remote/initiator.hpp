#pragma once

#include <vector>

#include "fabric/protocol/outbox.hpp"
#include "fabric/remote/frames.hpp"

namespace weft::fabric {

/// All accesses to one peer. Each goes natively if the link can do it, and otherwise as frames; to keep them
/// in order, one way is used only while the other is idle.
/// A handler returns false if the frame breaks the protocol.
class Initiator final : public Pump {
 public:
  Initiator(Exchange& exchange, Outbox& outbox) noexcept : Pump(exchange), outbox_(outbox) {}

  /// Until this is called, everything queues.
  void open(link::Connection& connection);
  /// Fails all that is pending, and all that is posted later.
  void end(Errc outcome);

  /// The short path: sends an unconfirmed put in one frame, or does nothing.
  [[nodiscard]] bool try_put(const RemoteRegion& region, std::uint64_t offset, const Buffer& data) noexcept {
    if (data.size >= short_limit_ || !fits(offset, data.size, region.size)) [[unlikely]]
      return false;
    std::byte* frame = connection_->reserve(header_size + data.size);
    if (frame == nullptr) [[unlikely]]
      return false;
    // Where puts have come one to a flush, the flush rides on the put.
    const bool asks = ++puts_since_flush_ == 1 && puts_come_singly_ && pending_.empty() && replies_due_ == 0;
    RequestHeader{.request = Request::put,
                  .flags = RequestHeader::is_last | (asks ? unsigned{RequestHeader::wants_reply} : 0U),
                  .size = static_cast<std::uint32_t>(data.size),
                  .key = region.key,
                  .offset = offset}
        .write(frame);
    data.read(0, {frame + header_size, data.size});
    commit(link::Delivery::held);
    has_unconfirmed_ = !asks;
    if (asks) {
      asked_about_ = region.key;
      replies_due_ = 1;
    }
    return true;
  }

  void post(Access& access);

  bool pump() override;
  [[nodiscard]] bool is_drained() const noexcept override { return unsent_ == nullptr; }
  /// Watches do not count.
  [[nodiscard]] bool is_idle() const noexcept { return pending_.empty(); }

  [[nodiscard]] bool on_reply(Bytes frame);
  /// Null if the header breaks the protocol.
  [[nodiscard]] std::byte* on_body(const ReplyHeader& header, std::size_t size) noexcept;
  [[nodiscard]] bool on_body_landed() { return count_in(*pending_.front(), landing_); }
  [[nodiscard]] bool on_refused(const ReplyHeader& header);
  [[nodiscard]] bool on_watched(const ControlFrame& frame);
  void on_native_done(Errc outcome);

 private:
  using Queue = List<Access, &Access::hook>;

  struct Refusal {
    RegionKey key;
    Errc outcome;
  };

  bool try_fetching_update(Access& access);
  void send_queued();
  bool advance(Access& access);
  bool begin(Access& access);
  bool lend(Access& access);
  bool pour(Access& access);
  bool put_frame(Access& access, RequestHeader header, const Span& span, std::size_t operand_size);
  bool put_watch(Access& access);
  [[nodiscard]] std::optional<link::NativeAccess> as_native(const Access& access) const noexcept;
  [[nodiscard]] bool suits_bodies(const Access& access) const noexcept;
  [[nodiscard]] Access* expecting(const ReplyHeader& header, std::size_t data_size) const noexcept;
  [[nodiscard]] bool count_in(Access& access, const ReplyHeader& header);
  void finish_answered();
  void note_refusal(RegionKey key, Errc outcome);
  Errc take_refusal(RegionKey key) noexcept;

  std::size_t short_limit_ = 0;   // Zero while a put must queue behind others, or should go natively.
  bool has_unconfirmed_ = false;  // No reply that is due shows that our last frame has been acted on.
  bool puts_come_singly_ = false;
  std::uint64_t puts_since_flush_ = 0;
  std::optional<RegionKey> asked_about_;  // The first reply that is due is to a short put to that region.
  Errc ended_ = Errc::ok;
  Queue pending_;             // In the order posted.
  Access* unsent_ = nullptr;  // The first of those that is not wholly sent.
  std::size_t replies_due_ = 0;
  std::size_t fetched_bytes_due_ = 0;
  std::size_t natives_due_ = 0;
  std::size_t watches_due_ = 0;
  Tickets<Access> watches_;
  std::vector<Refusal> refusals_;  // That no flush has reported yet.
  Outbox& outbox_;
  ReplyHeader landing_;
};

}  // namespace weft::fabric
