#pragma once

#include "ofi/queues/completion_queue.hpp"
#include "ofi/queues/counter.hpp"

namespace weft::ofi {

/// Beside an operation's own flags, in a bit that is left to providers: success writes no entry.
inline constexpr std::uint64_t silent = 1ULL << 60;

/// Where the completions of one transmit or receive context go. It needs the engine held.
struct Outlet {
  /// `size` is what a counter of bytes counts.
  [[gnu::always_inline]] void succeed(const Completion& completion, std::uint64_t flags,
                                      std::size_t size) const {
    if (queue && ((flags | implied_flags) & (FI_COMPLETION | silent)) == FI_COMPLETION)
      queue->add(completion);
    if (const Use<Counter>& counter = counter_for(completion.flags)) [[unlikely]]
      counter->count(size);
  }

  void fail(const Completion& completion, const Error& cause, std::size_t overflow = 0) const {
    if (queue) queue->add_error(completion, errno_of(cause.code), ErrorData::of(cause), overflow);
    if (const Use<Counter>& counter = counter_for(completion.flags)) counter->count_error();
  }

  [[nodiscard]] const Use<Counter>& counter_for(std::uint64_t kind) const noexcept {
    return (kind & (FI_SEND | FI_RECV)) != 0          ? messages
           : (kind & (FI_READ | FI_REMOTE_READ)) != 0 ? reads
                                                      : writes;
  }

  Use<CompletionQueue> queue;
  std::uint64_t implied_flags = 0;  ///< FI_COMPLETION, unless the queue is selective.
  Use<Counter> messages;
  Use<Counter> reads;
  Use<Counter> writes;
};

/// What the context of an operation with FI_TRIGGER says. The counter is null if that is not valid.
struct Threshold {
  Threshold(const Domain& domain, const void* context) noexcept {
    const auto* asked = static_cast<const fi_triggered_context*>(context);
    if (asked == nullptr || asked->event_type != FI_TRIGGER_THRESHOLD) return;
    const fi_trigger_threshold& threshold = asked->trigger.threshold;
    Counter* found = threshold.cntr != nullptr ? find<Counter>(&threshold.cntr->fid) : nullptr;
    if (found != nullptr && &found->domain() == &domain) counter = found;
    value = threshold.threshold;
  }

  Counter* counter = nullptr;
  std::uint64_t value = 0;
};

}  // namespace weft::ofi
