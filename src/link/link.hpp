#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/key.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "link/capabilities.hpp"

// A link moves frames between two engines: whole, once and in order. It knows nothing of what they say.
//
// One thread at a time calls a link, and no call blocks. A link calls back only from Link::poll(),
// Link::attend() and Poller::dispatch(), never from a call on a Connection. A callback may call
// any Connection.
namespace weft::link {

/// Names one engine among all that ever run.
enum class EngineId : std::uint64_t {};

/// Links place a frame so that what follows a header of this size starts a cache line, where they can.
inline constexpr std::size_t aligned_header = 24;

enum class Delivery : std::uint8_t {
  now,
  may_gather,  ///< May wait for company until the next flush or Link::poll().
  held,        ///< Should wait so, even if it is the first: more is sure to follow.
};

/// What a link does to a peer's registered memory by itself, if its capabilities say so.
struct NativeAccess {
  /// `add` and `compare_swap` work on a 64-bit word, atomically also towards the peer's processors.
  enum class Kind : std::uint8_t { put, get, add, compare_swap };

  Kind kind;
  std::uint64_t key;  ///< From the peer's Link::register_memory().
  std::uint64_t offset;
  std::uint64_t size;
  const std::byte* source;  ///< For `compare_swap`, the new word and then the expected one.
  std::byte* result;        ///< Null for a `put`, and may be for an `add`.
};

/// Where one connection's traffic goes.
class Receiver {
 public:
  virtual ~Receiver() = default;

  /// `frame` is valid during the call only. It may lie in memory that the peer can still write.
  virtual void on_frame(Bytes frame) = 0;

  /// A frame with a body of `size` bytes. Returns where the body goes, or null after dropping the connection.
  /// With loose bodies, null alone skips the body.
  virtual std::byte* on_body(Bytes frame, std::size_t size) = 0;
  /// That body is in place. Nothing else is delivered in between.
  virtual void on_body_landed() = 0;

  /// The oldest native access has taken effect, or was refused, as with `stale_key`, and has changed nothing.
  virtual void on_native_done(Errc /*outcome*/) {}

  /// The peer called share(). This is not ordered with frames.
  virtual void on_memory(std::uint64_t name, Fd memory) = 0;

  /// The peer has closed, and we have not. A receiver that speaks for another process may still send what it
  /// has, and say that close() will follow; the connection then lasts until that.
  virtual bool will_close() { return false; }

  /// The last call, after every frame that arrived. The connection must not be used again.
  /// The code is `peer_closed` if the other end went away with no sign of trouble, which a death may also do.
  virtual void on_end(Error cause) = 0;
};

class Connection : Pinned {
 public:
  explicit Connection(const Capabilities& agreed) noexcept : capabilities_(agreed) {}
  virtual ~Connection() = default;

  [[nodiscard]] const Capabilities& capabilities() const noexcept { return capabilities_; }

  /// Room for a frame of 1 to max_frame bytes, or null if the link is full: try again after a poll.
  /// Fill it and call commit() before any other call.
  [[nodiscard]] virtual std::byte* reserve(std::size_t size) noexcept = 0;
  virtual void commit(Delivery delivery) noexcept = 0;
  virtual void flush() noexcept {}
  /// Whether the room for a long frame, just reserved, is probably in another core's cache.
  [[nodiscard]] bool room_is_remote() const noexcept { return room_is_remote_; }

  /// Sends a frame, and 1 to max_body bytes straight from `body`. False if the link is full.
  /// Keep `body` alive while holds_body().
  [[nodiscard]] virtual bool send_body(Bytes /*frame*/, Bytes /*body*/) noexcept { return false; }
  [[nodiscard]] virtual bool holds_body() const noexcept { return false; }
  /// How many of the latest bodies it is sure to hold.
  [[nodiscard]] virtual std::size_t bodies_held() const noexcept { return holds_body() ? 1 : 0; }
  /// All bodies but so many of the latest are sure to be free.
  [[nodiscard]] virtual std::size_t most_bodies_held() const noexcept { return holds_body() ? SIZE_MAX : 0; }
  /// The rest of the body that is coming goes nowhere. Receiver::on_body_landed() still follows.
  virtual void skip_body() noexcept {}
  /// The bodies that it holds in `memory` go from copies of its own. False if there is no room for those.
  [[nodiscard]] virtual bool copy_bodies(Bytes /*memory*/) noexcept { return !holds_body(); }

  /// Copies from or to the peer's own memory, at once. The address is never trusted: if it is bad, or the
  /// system forbids the copy, the answer is false, part may have been copied, and the connection lives on.
  [[nodiscard]] virtual bool copy_from(std::uint64_t /*address*/, MutableBytes /*to*/) noexcept {
    return false;
  }
  [[nodiscard]] virtual bool copy_to(std::uint64_t /*address*/, Bytes /*from*/) noexcept { return false; }

  /// False if the link is full. Native accesses take effect in order, but are not ordered with frames.
  /// The buffers stay alive until Receiver::on_native_done(), or the connection's end.
  [[nodiscard]] virtual bool start_native(const NativeAccess& /*access*/) noexcept { return false; }

  /// Hands the peer memory from create_shared_memory(). False if that is not possible now.
  [[nodiscard]] virtual bool share(std::uint64_t /*name*/, const Fd& /*memory*/) noexcept { return false; }

  /// Ends the connection once all that was committed is safe to arrive; on_end() follows. Send no more.
  virtual void close() noexcept = 0;
  /// Ends it now. No callback follows, no body is touched again, and the connection must not be used again.
  /// The peer's direct copies fail from here on; one that is writing to us just now is waited for.
  virtual void drop() noexcept = 0;

 protected:
  void set_room_is_remote(bool is_remote) noexcept { room_is_remote_ = is_remote; }

 private:
  const Capabilities capabilities_;
  bool room_is_remote_ = false;
};

/// The engine, as its links see it.
class Owner {
 public:
  virtual ~Owner() = default;

  /// `remote` has proved itself, after our dial or its own. Returns the receiver for the connection,
  /// or null to turn it down. Nothing may be sent until this call has returned.
  virtual Receiver* on_connection(EngineId remote, Connection& connection, bool we_dialled) = 0;

  /// The code is `try_again` if the other end turned us down or was too busy.
  virtual void on_dial_failed(EngineId remote, Error cause) = 0;

  /// The link will never work again. Its connections and dials have ended already.
  virtual void on_link_lost(const Error& /*cause*/) {}
  /// This process lacks the descriptors or the memory to take a call. The caller is sent away if that can be
  /// done, and this is repeated for as long as it keeps trying.
  virtual void on_call_missed(const Error& /*cause*/) {}

  /// The key of an engine that holds another than ours, as one of another job does. A dialler proves that
  /// one.
  [[nodiscard]] virtual std::optional<Key> key_of(EngineId /*remote*/) const { return std::nullopt; }
};

/// What a link is given at birth. The references outlive it.
struct Context {
  Owner& owner;
  Poller& poller;
  EngineId self;
  Key key;
  // For the capability record.
  std::uint32_t eager_credit;
  std::uint32_t max_body = UINT32_MAX;
  /// Memory that keeps its pages while the link lives, so that a registration of it never goes stale.
  Bytes lasting_memory;
  /// The job has more processes than cores on this host.
  bool is_crowded = false;
};

class Link : Pinned {
 public:
  virtual ~Link() = default;

  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  [[nodiscard]] virtual Capabilities capabilities() const noexcept = 0;

  /// What another link of this kind needs to dial this one.
  [[nodiscard]] virtual Blob address() const = 0;
  /// Whether dialling is worth a try.
  [[nodiscard]] virtual bool may_reach(Bytes address) const = 0;
  /// On success, exactly one of Owner::on_connection() and Owner::on_dial_failed() follows.
  [[nodiscard]] virtual Result<> dial(EngineId remote, Bytes address) = 0;

  /// The engine has closed and may never turn the link again, so callers must be refused and not left
  /// waiting.
  virtual void stop_listening() noexcept {}

  /// Opens memory to peers' native accesses. Returns the key for that, or zero if the link will not.
  [[nodiscard]] virtual std::uint64_t register_memory(MutableBytes /*memory*/, bool /*is_writable*/) {
    return 0;
  }
  /// No peer touches the memory after this.
  virtual void deregister_memory(std::uint64_t /*key*/) noexcept {}

  /// The part of progress that is worth spinning on. Returns whether anything happened.
  /// Connections, and traffic on quiet ones, may need Poller::dispatch() as well.
  virtual bool poll() = 0;
  /// Sends all that is gathered.
  virtual void flush() noexcept {}
  /// Housekeeping, now and then.
  virtual void attend(Instant /*now*/) {}

  /// From here on, new traffic makes the poller readable, and with `wants_room` so does room to send.
  /// What races with this call may be missed: poll once more after a nap before sleeping for good.
  virtual void arm(bool /*wants_room*/) noexcept {}
  /// Saves peers the cost of waking us. Leaving it out is harmless.
  virtual void disarm() noexcept {}

  /// While this holds, poll() and flush() would do nothing, and the engine saves the calls.
  [[nodiscard]] bool is_unused() const noexcept { return is_unused_; }

 protected:
  void set_unused(bool is_unused) noexcept { is_unused_ = is_unused; }

 private:
  bool is_unused_ = false;
};

}  // namespace weft::link
