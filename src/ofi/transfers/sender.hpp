#pragma once

#include "ofi/transfers/outlet.hpp"
#include "ofi/transfers/scatter.hpp"

namespace weft::ofi {

class Sender;

/// What every transmit operation has.
struct Order {
  fi_addr_t to;
  std::uint64_t kind;  ///< As its completion's flags give it.
  std::uint64_t flags;
  void* context;
  std::uint64_t data;
};

/// A send or an access that could not be done on the spot.
struct Outgoing {
  enum class Stage : std::uint8_t { awaiting_trigger, awaiting_turn, sending, accessing, confirming, ending };

  template <class Base>
  struct Part : Base {
    Outgoing* whole;
  };

  [[nodiscard]] bool is_message() const noexcept { return (order.kind & FI_SEND) != 0; }
  [[nodiscard]] bool is_injected() const noexcept { return (order.flags & FI_INJECT) != 0; }

  /// Its route calls this when its turn has come.
  void start();
  /// For one that has not started.
  void abandon(Errc outcome);
  /// It still completes: with `reason` if this was in time.
  void cancel(Errc reason);

  Order order;
  std::uint64_t tag = 0;
  std::size_t size = 0;
  /// A message has its data in `source` too.
  Part<fabric::Access> access;
  Blob copy;  ///< If not empty, the source is this.

  Sender* sender;
  Route* route;
  std::uint32_t mailbox_index;
  Stage stage;
  Errc cancelled_for = Errc::ok;
  Counter* trigger;
  Part<fabric::Send> send;
  std::array<std::unique_ptr<Scatter>, 2> scatters;
  Hook<Outgoing> sender_hook;
  Hook<Outgoing> route_hook;
};

/// A transmit context. It needs the engine held.
class Sender : Pinned {
 public:
  Sender(Endpoint& endpoint, std::size_t capacity) noexcept : endpoint_(endpoint), capacity_(capacity) {}

  /// `describe` fills in what is particular to the operation. Returns 0 or -errno.
  [[nodiscard]] ssize_t submit(Entry& entry, const Order& order, FunctionRef<void(Outgoing&)> describe);
  /// Whether there was an operation with that context.
  bool cancel(const void* context);
  void cancel_all_on(const Route& route, Errc reason);
  /// Ends every operation with no completion, but first gives injected ones time to arrive.
  void close(Entry& entry, FunctionRef<void()> meanwhile);

  [[nodiscard]] std::size_t room() const noexcept { return capacity_ - pending_; }
  /// Whether an injected operation has yet to start, or an access to finish.
  [[nodiscard]] bool owes_its_peer() const noexcept;
  [[nodiscard]] bool is_idle() const noexcept { return pending_ == 0; }

  Outlet outlet;
  bool has_handle = false;

 private:
  using Operations = List<Outgoing, &Outgoing::sender_hook>;

  static void on_sent(fabric::Operation& part);
  static void on_accessed(fabric::Operation& part);
  void finish(Outgoing& operation, Errc outcome);
  void cancel_if(Errc reason, FunctionRef<bool(const Outgoing&)> is_meant);

  Endpoint& endpoint_;
  Operations operations_;
  std::size_t pending_ = 0;
  std::size_t capacity_;
};

}  // namespace weft::ofi
