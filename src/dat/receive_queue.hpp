#pragma once

#include "dat/memory.hpp"
#include "dat/station.hpp"

namespace weft::dat {

class Connection;
class Endpoint;
class ReceiveQueue;

/// A posted receive.
struct Reception {
  [[nodiscard]] bool is_matched() const noexcept { return receive.message.peer != fabric::no_peer; }
  void on_received();

  ReceiveQueue* queue;
  Hook<Reception> hook;
  DAT_DTO_COOKIE cookie;
  bool is_settled;           ///< The engine has given it back.
  bool is_disarmed = false;  ///< Its region has been freed.
  Segments local;
  Reporting<fabric::Receive, Reception> receive;
};

/// The receives of one endpoint, or of all that share a queue. They are posted to the engine as they are, so
/// data lands in place. Each connection's complete in the order in which it sent.
class ReceiveQueue : Pinned {
 public:
  /// `owner` is an endpoint or a shared queue.
  explicit ReceiveQueue(Object& owner);
  ~ReceiveQueue();

  [[nodiscard]] std::uint64_t inbox() const noexcept { return inbox_; }
  /// Later receives match nothing that has been sent so far.
  void change_inbox() noexcept { inbox_ = station_.fresh_context(); }

  void post(const Zone* zone, DAT_COUNT count, const DAT_LMR_TRIPLET* segments, DAT_DTO_COOKIE cookie);
  /// Takes back those that no message has matched.
  void cancel();
  /// Keeps messages out of memory that is no longer registered.
  static void disarm_all_in(const Window& window) noexcept;

  [[nodiscard]] DAT_COUNT count() const noexcept { return count_; }
  [[nodiscard]] DAT_COUNT count_unmatched() const noexcept;
  [[nodiscard]] DAT_COUNT count_matched_by(const Connection& connection) const noexcept;

  /// Raises one event when fewer receives than that are left.
  void set_low_watermark(DAT_COUNT mark);
  [[nodiscard]] DAT_COUNT low_watermark() const noexcept { return low_watermark_; }

  /// For the engine's last word on a reception.
  void deliver();

 private:
  using Queue = List<Reception, &Reception::hook>;

  void submit(Reception& reception);
  void complete(Reception& reception, Endpoint& endpoint);
  void remove(Reception& reception) noexcept;
  void check_low_watermark();

  Object& owner_;
  Station& station_;
  std::uint64_t inbox_;
  Queue posted_;
  DAT_COUNT count_ = 0;
  DAT_COUNT low_watermark_ = 0;
};

/// A shared receive queue (SRQ).
class SharedQueue final : public Typed<DAT_HANDLE_TYPE_SRQ, DAT_INVALID_HANDLE_SRQ> {
 public:
  SharedQueue(Adapter& adapter, std::shared_ptr<Zone> its_zone, const DAT_SRQ_ATTR& its_attributes)
      : Typed(adapter), zone(std::move(its_zone)), attributes(its_attributes), receives(*this) {}
  void close(Entry& entry) override;

  const std::shared_ptr<Zone> zone;
  DAT_SRQ_ATTR attributes;
  ReceiveQueue receives;
};

}  // namespace weft::dat
