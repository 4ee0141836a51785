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
  Responder(Exchange& exchange, Outbox& outbox, Inbox& inbox) noexcept
      : Pump(exchange), outbox_(outbox), inbox_(inbox) {}

  void open(link::Connection& connection) noexcept { connection_ = &connection; }
  /// Requests are ignored from here on: our goodbye, or our end, fails them.
  void end() noexcept;

  /// Returns `bad_frame` or `no_memory` if the connection must end.
  [[nodiscard]] Errc on_request(Bytes frame);
  void answer_watch(Ticket ticket, Verdict verdict);

  bool pump() override;
  [[nodiscard]] bool is_drained() const noexcept override { return waiting_.empty(); }

 private:
  /// One that did not fit the link. That of a `get` reads the region only as it goes out.
  struct Reply {
    ReplyHeader header;
    bool has_fetched = false;  ///< Its data is next in `fetched_`.
    std::optional<Span> wanted;
    std::uint64_t sent = 0;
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
  bool advance(Reply& reply) noexcept;

  Outbox& outbox_;
  Inbox& inbox_;
  Verdict refusing_ = Verdict::done;  // The rest of the present access.
  std::deque<Reply> waiting_;
  std::size_t waiting_refusals_ = 0;
  std::unique_ptr<std::byte[]> fetched_;  // What the waiting replies have fetched. Made on first need.
  std::size_t fetched_start_ = 0;
  std::size_t fetched_end_ = 0;
  std::size_t watches_ = 0;
};

}  // namespace weft::fabric
