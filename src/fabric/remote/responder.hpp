#pragma once

#include <deque>
#include <memory>

#include "fabric/protocol/inbox.hpp"
#include "fabric/protocol/pump.hpp"
#include "fabric/remote/regions.hpp"

namespace weft::fabric {

/// Does what one peer asks of this engine's regions, and replies in order.
class Responder final : public Pump {
 public:
  Responder(Exchange& exchange, Outbox& outbox, Inbox& inbox, PeerId peer) noexcept
      : Pump(exchange), outbox_(outbox), inbox_(inbox), peer_(peer) {}

  void open(link::Connection& connection) noexcept { connection_ = &connection; }
  /// Requests are ignored from here on: our goodbye, or our end, fails them.
  void end() noexcept;

  /// Returns `bad_frame` or `no_memory` if the connection must end.
  [[nodiscard]] Errc on_request(Bytes frame);
  /// Where the body of a `put` goes: null if it is refused, and nothing if the header breaks the protocol.
  [[nodiscard]] std::optional<std::byte*> on_body(const RequestHeader& header, std::size_t size);
  void on_body_landed() noexcept { landing_.reset(); }
  /// After memory has been withdrawn or detached: no body touches it any more. False if the connection must
  /// end.
  [[nodiscard]] bool let_go_of(Bytes memory) noexcept;
  [[nodiscard]] bool has_bodies() const noexcept {
    return connection_ != nullptr && (landing_ || connection_->holds_body());
  }

  void answer_watch(Ticket ticket, Verdict verdict);

  bool pump() override;
  [[nodiscard]] bool is_drained() const noexcept override { return waiting_.empty(); }

 private:
  /// One that did not fit the link. That of a `get` reads the region only as it goes out.
  struct Reply {
    ReplyHeader header;
    bool has_fetched = false;  ///< Its data is next in `fetched_`.
    std::optional<Span> wanted;
    bool as_bodies = false;
    std::uint64_t sent = 0;
  };

  struct Landing {
    RegionKey key;
    Span span;
  };

  struct Target {
    Verdict verdict;
    Region* region;
    Place place;
  };

  [[nodiscard]] Target locate(RegionKey key, const Span& span, bool writes) const noexcept;
  Errc dispatch(const RequestHeader& header, const Span& span, Bytes rest);
  Errc on_check(const RequestHeader& header, const Span& span);
  Errc on_put(const RequestHeader& header, const Span& span, Bytes data);
  Errc on_update(const RequestHeader& header, const Span& span, Bytes operand);
  Errc on_watch(const RequestHeader& header, Bytes rest);
  Errc conclude(const RequestHeader& header, Verdict verdict, std::uint64_t size = 0);
  [[nodiscard]] bool can_hold_fetched() noexcept;
  [[nodiscard]] std::byte* hold_fetched(std::size_t size) noexcept;
  Errc send(Reply reply);
  bool advance(Reply& reply);
  bool lend(Reply& reply, Bytes data);
  void note_body();

  Outbox& outbox_;
  Inbox& inbox_;
  PeerId peer_;
  Verdict refusing_ = Verdict::done;  // The rest of the present access.
  std::deque<Reply> waiting_;
  std::size_t waiting_refusals_ = 0;
  std::unique_ptr<std::byte[]> fetched_;  // What the waiting replies have fetched. Made on first need.
  std::size_t fetched_start_ = 0;
  std::size_t fetched_end_ = 0;
  std::size_t watches_ = 0;
  std::optional<Landing> landing_;
};

}  // namespace weft::fabric
