#pragma once

#include "fabric/protocol/outbox.hpp"
#include "fabric/protocol/route_chooser.hpp"
#include "fabric/shared_copy.hpp"

namespace weft::fabric {

/// All that comes from one peer, from matching to the last byte.
/// A handler returns `bad_frame` or `no_memory` if the connection must end.
class Inbox : Pinned {
 public:
  Inbox(Exchange& exchange, Outbox& outbox, PeerId peer) noexcept
      : exchange_(exchange),
        outbox_(outbox),
        peer_(peer),
        routes_(exchange.first_route),
        long_routes_(exchange.first_route) {}

  void open(link::Connection& connection) noexcept;
  /// Fails every receive in mid-message. Messages that arrived whole can still be received.
  void end(Errc outcome);

  /// Gives `receive` a message of this peer's that is no longer in the arrival queue, and discards the
  /// arrival.
  void hand_over(Arrival& arrival, Receive& receive);

  [[nodiscard]] bool is_idle() const noexcept { return pouring_into_ == nullptr && pulling_.empty(); }

  [[nodiscard, gnu::always_inline]] Errc on_eager(Bytes frame) {
    const EagerHeader header = stamped(EagerHeader::read(frame.data()));
    const Bytes payload = frame.subspan(header_size);
    Receive* receive = may_begin(header) ? exchange_.posted.take(header.envelope()) : nullptr;
    if (receive == nullptr || header.size() != payload.size() || payload.size() > receive->data.size)
        [[unlikely]] {
      return begin_pouring(EagerHeader(header), payload, receive);
    }
    receive->message = {{header.context, header.tag, header.source}, payload.size(), peer_};
    receive->data.write(0, payload);
    exchange_.completions.complete(*receive, Errc::ok);
    free_credit(payload.size());
    return Errc::ok;
  }
  [[nodiscard]] Errc on_more(Bytes payload);
  [[nodiscard]] Errc on_offer(const OfferFrame& offer);
  [[nodiscard]] Errc on_data(const DataHeader& header, Bytes payload);
  [[nodiscard]] Errc on_placed(const ControlFrame& frame);
  /// An empty message that comes outside the stream of messages.
  void on_notice(std::uint64_t context, std::uint64_t tag);
  void on_withdraw(const ControlFrame& frame);

  /// Null if the header breaks the protocol.
  [[nodiscard]] std::byte* on_body(const DataHeader& header, std::size_t size) noexcept;
  void on_body_landed();

 private:
  [[nodiscard]] EagerHeader stamped(EagerHeader header) const noexcept {
    if (header.source == stamped_source) [[unlikely]]
      header.source = static_cast<std::int32_t>(peer_);
    return header;
  }
  [[nodiscard]] bool may_begin(const EagerHeader& header) const noexcept {
    return unpoured_ == 0 && header.source >= 0;
  }
  Errc begin_pouring(const EagerHeader& header, Bytes payload, Receive* receive);
  Arrival& queue_arrival(const Envelope& envelope, std::size_t size, Arrival::Kind kind);
  void accept_offer(Receive& receive, Arrival::Offer offer);
  [[nodiscard]] RouteChooser& routes_for(const Receive& receive) noexcept;
  [[nodiscard]] Route choose_route(Receive& receive, bool is_at_an_address);
  [[nodiscard]] std::size_t own_part_of(const Receive& receive, Route route) noexcept;
  [[nodiscard]] bool copy_from_peer(std::uint64_t address, MutableBytes to, Route route);
  [[nodiscard]] Receive* expecting(Ticket ticket, std::uint64_t offset, std::uint64_t size) const noexcept;
  void count_in(Receive& receive, std::size_t size);
  void finish(Receive& receive) noexcept;

  void free_credit(std::size_t size) {
    credit_freed_ += size;
    if (credit_freed_ > credit_batch_) [[unlikely]]
      return_credit();
  }
  void return_credit();

  Exchange& exchange_;
  Outbox& outbox_;
  PeerId peer_;
  Errc ended_ = Errc::ok;
  std::size_t credit_freed_ = 0;
  std::size_t credit_batch_ = 0;
  std::size_t bytes_held_ = 0;  // In arrivals.
  link::Connection* connection_ = nullptr;

  // The eager message whose `more` frames are still coming goes to one of these two.
  std::size_t unpoured_ = 0;
  Receive* pouring_into_ = nullptr;
  Arrival* filling_ = nullptr;

  Tickets<Receive> pulling_;
  RouteChooser routes_;
  RouteChooser long_routes_;  // For messages that outgrow the cache.
  ThriftyChooser busy_routes_;
  SharedCopier copier_;
  Receive* landing_ = nullptr;
  std::size_t landing_size_ = 0;
};

}  // namespace weft::fabric
