#pragma once

#include <atomic>

#include "base/error.hpp"
#include "base/list.hpp"
#include "fabric/buffer.hpp"
#include "fabric/envelope.hpp"

namespace weft::fabric {

/// Names an operation to a peer, which never sees a pointer to one. Zero is no ticket.
enum class Ticket : std::uint64_t {};

/// The caller owns an operation, and keeps it and its buffer alive and in place from posting to completion.
/// It completes exactly once, even if the peer dies, and may then be posted again.
struct Operation {
  /// If set, it runs on completion, on any thread that makes progress, with the engine not held.
  /// The operation then stays the engine's until that call, whatever is_done() says.
  void (*on_done)(Operation&) = nullptr;

  /// Valid once done. Engine::failure_of() explains `peer_failed`, `peer_closed` and `unreachable`.
  Errc outcome = Errc::ok;
  /// `on_done` runs with the engine held instead, and so strictly in the order of completion. It is for a
  /// face's own bookkeeping, which may post but neither waits nor calls the application.
  bool is_prompt = false;

  /// Any thread may ask. Pairs with the release in Completions::complete().
  [[nodiscard]] bool is_done() const noexcept { return done.load(std::memory_order_acquire); }

  // The engine's own.
  std::atomic<bool> done{true};
  Hook<Operation> ready_hook;
};

enum class SendMode : std::uint8_t {
  standard,     ///< Done when the buffer may be reused.
  synchronous,  ///< Done when a receive has taken the message.
};

struct Send : Operation {
  Envelope envelope;
  Buffer data;
  PeerId peer;
  SendMode mode = SendMode::standard;

  // The engine's own.
  enum class Stage : std::uint8_t { queued, pouring, offered, withdrawing };
  Stage stage;
  std::uint8_t open_streams;
  std::size_t moved;  // Poured so far, or asked for so far.
  Ticket ticket;
  Hook<Send> hook;
};

/// What is known of a message from its first frame.
struct MessageInfo {
  Envelope envelope;
  std::size_t size;  ///< As sent, even if the receive was shorter.
  PeerId peer;
};

struct Receive : Operation {
  Pattern pattern;
  Buffer data;
  /// Whose end fails this receive while it is unmatched: one peer's, nobody's, or the failure of any peer
  /// that has to do with its context.
  PeerId depends_on = no_peer;
  /// The last of those only stalls it: it is then done, with `try_again`, and yet stays posted. It is pending
  /// again once a message matches it, or Engine::review_stalled() finds the failure forgiven.
  bool is_patient = false;

  [[nodiscard]] bool is_stalled() const noexcept { return is_done() && outcome == Errc::try_again; }

  /// Valid once done with `ok` or `truncated`. After a failure, `peer` says whose it was.
  MessageInfo message;

  // The engine's own.
  bool is_posted;
  bool is_routed;
  std::uint64_t sequence;  // Zero while not in the index.
  Hook<Receive> hook;
  Hook<Receive> bucket_hook;
  std::size_t missing;
  Ticket ticket;
  Ticket send_ticket;
};

}  // namespace weft::fabric
