#pragma once

#include "ofi/transfers/outlet.hpp"
#include "ofi/transfers/scatter.hpp"

namespace weft::ofi {

class Mailbox;

struct Incoming : fabric::Receive {
  enum class Stage : std::uint8_t { posted, awaiting_trigger, behind_another };

  [[nodiscard]] bool is_multiple() const noexcept { return (flags & FI_MULTI_RECV) != 0; }

  Mailbox* mailbox;
  void* context;
  std::uint64_t flags;
  Lane lane;
  Stage stage;
  Errc doom;  ///< Unless it is `ok`, the receive ends so rather than wait for a message.
  Counter* trigger;
  std::unique_ptr<Scatter> scatter;
  Hook<Incoming> mailbox_hook;
};

/// What a receive asks for.
struct Wish {
  Lane lane;
  Buffer data;
  fi_addr_t from;
  std::uint64_t tag;
  std::uint64_t ignore;
  std::uint64_t flags;
  void* context;
};

/// A receive context. It needs the engine held.
///
/// A multi-receive buffer is a receive that is posted again after each message. Receives that it would
/// overtake meanwhile, or that would overtake it, are kept from the engine until it is used up.
class Mailbox : Pinned {
 public:
  /// `owner` is null for a shared one.
  Mailbox(Domain& domain, Endpoint* owner, std::uint32_t number, std::size_t capacity) noexcept;

  /// The short path: a receive with no special flag, into contiguous memory. False means that nothing
  /// happened.
  [[nodiscard, gnu::always_inline]] bool try_receive(const Wish& wish, std::int32_t source) {
    if (pending_ >= plain_limit_[static_cast<std::size_t>(wish.lane)]) [[unlikely]]
      return false;
    engine_.post(make(wish, source));
    return true;
  }
  /// Any receive, peek or claim. `from` is null for any source. Returns 0 or -errno.
  [[nodiscard]] ssize_t receive(Entry& entry, const Wish& wish, const Route* from);

  /// Whether there was a receive with that context.
  bool cancel(const void* context);
  /// Receives that wait for that route, or with null all, end once no message is left for them.
  void doom(const Route* route, Errc reason);
  /// Ends every receive with no completion, and drops the messages that are left.
  void close(Entry& entry);
  void discard_messages() { domain_.discard_all_in(number); }

  [[nodiscard]] std::size_t room() const noexcept { return capacity_ - pending_; }

  const std::uint32_t number;
  /// This one, or the shared one that its endpoint is bound to.
  Mailbox* served_by = this;
  std::vector<Endpoint*> sharers;
  Outlet outlet;
  std::size_t least_multi_receive = 64;
  bool has_handle = false;

 private:
  using Receives = List<Incoming, &Incoming::mailbox_hook>;

  [[nodiscard]] fabric::Pattern pattern_for(const Wish& wish, std::int32_t source) const noexcept {
    return {context_of(number, wish.lane), wish.tag, wish.ignore, source, UINT32_MAX};
  }
  [[gnu::always_inline]] Incoming& make(const Wish& wish, std::int32_t source) {
    Incoming& receive = *pool_.make();
    receive.on_done = on_received;
    receive.is_prompt = true;
    receive.pattern = pattern_for(wish, source);
    receive.data = {wish.data.base, wish.data.size, wish.data.layout};
    receive.mailbox = this;
    receive.context = wish.context;
    receive.flags = wish.flags;
    receive.lane = wish.lane;
    receive.stage = Incoming::Stage::posted;
    receive.doom = Errc::ok;
    receives_[static_cast<std::size_t>(wish.lane)].push_back(receive);
    ++pending_;
    return receive;
  }

  static void on_received(fabric::Operation& operation);
  void finish(Incoming& receive);
  void release(Incoming& receive) noexcept;
  void start(Incoming& receive);
  void post(Incoming& receive);
  void cancel(Incoming& receive);
  [[nodiscard]] bool is_behind_another(const Incoming& receive) const noexcept;
  void update_limits() noexcept;

  ssize_t peek(Entry& entry, const Wish& wish, std::int32_t source);
  ssize_t receive_claimed(const Wish& wish);
  [[nodiscard]] Completion describe(const fabric::MessageInfo& message, Lane lane, void* context,
                                    bool consumes);
  [[nodiscard]] std::uint64_t long_data_of(const fabric::Envelope& envelope, bool consumes);
  [[nodiscard]] const Outlet& outlet_for(const Route* route) const noexcept;
  void report(Completion completion, std::uint64_t flags, Route* route);

  fabric::Engine& engine_;
  Pool<Incoming>& pool_;
  std::array<Receives, 2> receives_;  // By lane.
  std::size_t pending_ = 0;
  std::array<std::size_t, 2>
      plain_limit_{};  // By lane: the capacity, or zero while each receive needs thought.
  bool needs_route_;   // To report a completion.
  Domain& domain_;
  std::size_t capacity_;
  std::size_t multiples_ = 0;
  Errc doom_ = Errc::ok;
  std::unordered_map<const void*, fabric::Arrival*> claimed_;
};

}  // namespace weft::ofi
