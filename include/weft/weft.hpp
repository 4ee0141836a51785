// Weft's C++ API: messages, remote memory and atomics between processes. Link with -lweft.
// A program written against it keeps working with every later libweft.so.1. Names in `detail` are not part of
// it.
#pragma once

#include <weft/memory.hpp>
#include <weft/request.hpp>

#include <string_view>

namespace weft::inline v1 {

/// One process's way to its peers, each over the fastest link that joins the two.
///
/// Any number of threads may use it at once. What has been started goes on while the program computes, and so
/// does what peers do to its regions. When a peer ends, all that involves it fails, with the cause.
/// Once under way, short operations allocate nothing. A forked child may only destroy it and what it has
/// made, which leaves the parent's undisturbed.
///
/// Destroying it delivers what was sent, waits for peers to hear of that, and fails what is left with
/// `peer_closed`. No other thread may be in one of its functions then. Its requests, regions and queues may
/// outlive it. An object that has been moved from can only be destroyed or assigned to.
class Endpoint {
 public:
  /// Joins the job of `weft run`, and returns when all its ranks have. With no launcher, the job has one
  /// rank. A process joins once, by this or by MPI. If it exits while the endpoint is open, the job ends.
  static Result<Endpoint> join() {
    weft_endpoint* handle = nullptr;
    return adopt(weft_join(&handle), handle);
  }
  /// Accepts any process with the user's key (WEFT_KEY_FILE) at tcp://host:port, or at rdma://host:port,
  /// which never falls back to TCP. Port 0 takes a free one. A caller's first message tells who it is:
  /// receive from any_peer.
  static Result<Endpoint> listen(const std::string& address) {
    weft_endpoint* handle = nullptr;
    return adopt(weft_listen(address.c_str(), &handle), handle);
  }
  /// For a process that only connects.
  static Result<Endpoint> open() {
    weft_endpoint* handle = nullptr;
    return adopt(weft_listen(nullptr, &handle), handle);
  }

  /// Blocks until connected; an IP address that is silent is given up after 15 s. Not for a job's endpoint.
  /// The same listener always gives the same peer. Each side takes the other for failed once its host has
  /// been silent for 15 s; a process that is only stopped or busy is alive.
  Result<Peer> connect(const std::string& address) const {
    std::uint32_t peer = 0;
    const int code = weft_connect(handle_.get(), address.c_str(), &peer);
    return code == 0 ? Result<Peer>(Peer{peer}) : detail::last_error(code);
  }

  /// For a server that outlives its clients, since an endpoint keeps what it knows of a peer for good. Once
  /// the peer has ended, its unreceived messages go and its number may be given to another. No request that
  /// names it may be left. Not for a job's endpoint.
  Result<> forget(Peer peer) const { return detail::check(weft_forget(handle_.get(), number(peer))); }

  /// Outside a job, these are 0 and 1.
  [[nodiscard]] std::uint32_t rank() const noexcept { return weft_rank(handle_.get()); }
  [[nodiscard]] std::uint32_t size() const noexcept { return weft_size(handle_.get()); }
  [[nodiscard]] Peer self() const noexcept { return Peer{rank()}; }
  /// What others connect to, with the real port. Empty unless it listens.
  [[nodiscard]] std::string address() const { return weft_address(handle_.get()); }
  /// Such as "shm" or "tcp". Empty until the two are connected.
  [[nodiscard]] std::string_view link_to(Peer peer) const noexcept {
    std::size_t length = 0;
    const char* name = weft_link_to(handle_.get(), number(peer), &length);
    return {name, length};
  }

  /// Returns when every rank of the job has called it. One thread at a time. It does not flush.
  Result<> barrier() const {
    weft_completion done = detail::blank_completion;
    const int code = weft_barrier(handle_.get(), &done);
    return detail::check(code, done.peer);
  }

  // Messages. A receive takes the oldest that matches, so one sender's never overtake each other.

  /// Done when the data may be reused, which for a message of any size may be only once it is received.
  Result<> send(Peer to, Tag tag, Data data) const { return run(sending(to, tag, data)); }
  Request start_send(Peer to, Tag tag, KeptData data) const noexcept { return start(sending(to, tag, data)); }

  /// What `from` sent before it ended is still received; after that the receive fails, with the cause.
  /// One from any_peer fails if a rank of the job does, but outlasts the peers of listen() and connect().
  Result<Completion> receive(Peer from, Tag tag, Buffer into) const {
    return complete(receiving(from, tag, into));
  }
  Request start_receive(Peer from, Tag tag, Buffer into) const noexcept {
    return start(receiving(from, tag, into));
  }

  // Remote memory. The owner's program takes no part. Offsets are in bytes. Accesses to one peer take effect
  // in the order of the calls, except as fence() says, and are not ordered with messages. One that is refused
  // has changed nothing, unless the region was destroyed while it was under way.

  /// The memory must outlive the region.
  Result<Region> expose(Buffer memory) const { return expose(memory.data, memory.size, true); }
  Result<Region> expose_read_only(KeptData memory) const { return expose(memory.data, memory.size, false); }

  /// Returns when the data may be reused. It lands soon after; flush() says when, and reports a refusal.
  Result<> put(const Remote& to, std::uint64_t offset, Data data) const {
    return run(putting(to, offset, data));
  }
  /// Done when the data has landed.
  Request start_put(const Remote& to, std::uint64_t offset, KeptData data) const noexcept {
    return start(putting(to, offset, data));
  }

  /// Like put(). Once this and all earlier accesses have landed, the owner gets a notice with the tag.
  Result<> put_and_notify(const Remote& to, std::uint64_t offset, Data data, Tag tag) const {
    weft_operation operation = putting(to, offset, data);
    operation.kind = WEFT_PUT_AND_NOTIFY;
    operation.tag = tag;
    return run(operation);
  }
  /// Notices are matched like empty messages, but each region has its own, which go with it.
  Result<Completion> receive_notice(const Region& region, Peer from = any_peer, Tag tag = any_tag) const {
    return complete(noticing(region, from, tag));
  }
  Request start_receive_notice(const Region& region, Peer from = any_peer, Tag tag = any_tag) const noexcept {
    return start(noticing(region, from, tag));
  }

  Result<> get(const Remote& from, std::uint64_t offset, Buffer into) const {
    return run(getting(from, offset, into));
  }
  Request start_get(const Remote& from, std::uint64_t offset, Buffer into) const noexcept {
    return start(getting(from, offset, into));
  }

  // Atomics, on an aligned word whose type is named, as in update<std::uint64_t>(...). They are atomic
  // towards each other and towards the owner's std::atomic_ref, but not towards put() and get().

  /// Like put(), it returns before it has landed.
  template <Word T>
  Result<> update(const Remote& at, std::uint64_t offset, Op op, std::type_identity_t<T> operand) const {
    return run(updating<T>(at, offset, op, operand, nullptr));
  }
  /// Returns what was there before.
  template <Word T>
  Result<T> fetch_update(const Remote& at, std::uint64_t offset, Op op,
                         std::type_identity_t<T> operand) const {
    T before{};
    const Result<> done = run(updating<T>(at, offset, op, operand, &before));
    return done ? Result<T>(before) : done.error();
  }
  template <Word T>
  Request start_fetch_update(const Remote& at, std::uint64_t offset, Op op, std::type_identity_t<T> operand,
                             T& before) const noexcept {
    return start(updating<T>(at, offset, op, operand, &before));
  }
  /// Stores `desired` if the word is `expected`. Returns what was there before, either way.
  template <Word T>
  Result<T> compare_swap(const Remote& at, std::uint64_t offset, std::type_identity_t<T> expected,
                         std::type_identity_t<T> desired) const {
    T before{};
    weft_operation operation = updating<T>(at, offset, Op::swap, desired, &before);
    operation.kind = WEFT_COMPARE_SWAP;
    operation.expected = static_cast<std::uint64_t>(expected);
    const Result<> done = run(operation);
    return done ? Result<T>(before) : done.error();
  }

  /// Done when all earlier accesses to the peer are. It fails if the peer has refused a put(),
  /// put_and_notify() or update(), of any thread, since the last flush.
  Result<> flush(Peer peer) const { return run(describe(WEFT_FLUSH, peer)); }
  Request start_flush(Peer peer) const noexcept { return start(describe(WEFT_FLUSH, peer)); }

  /// A get that is under way may see what later accesses write. After a fence it cannot. It never blocks.
  Result<> fence(Peer peer) const { return detail::check(weft_fence(handle_.get(), number(peer))); }

  Result<Queue> make_queue() const {
    weft_queue* queue = nullptr;
    const int code = weft_queue_open(handle_.get(), &queue);
    return code == 0 ? Result<Queue>(Queue(queue)) : detail::last_error(code);
  }

 private:
  explicit Endpoint(weft_endpoint* handle) noexcept : handle_(handle) {}

  static Result<Endpoint> adopt(int code, weft_endpoint*& handle) {
    return code == 0 ? Result<Endpoint>(Endpoint(handle)) : detail::last_error(code);
  }
  static std::uint32_t number(Peer peer) noexcept { return static_cast<std::uint32_t>(peer); }

  static weft_operation describe(weft_kind kind, Peer peer, Tag tag = 0, const void* source = nullptr,
                                 void* result = nullptr, std::size_t length = 0,
                                 const RegionKey* key = nullptr, std::uint64_t offset = 0) noexcept {
    weft_operation operation{};
    operation.size = sizeof operation;
    operation.peer = number(peer);
    operation.kind = static_cast<std::uint8_t>(kind);
    operation.tag = tag;
    operation.source = source;
    operation.result = result;
    operation.length = length;
    operation.key = key != nullptr ? &key->bits : nullptr;
    operation.offset = offset;
    return operation;
  }
  static weft_operation sending(Peer to, Tag tag, const auto& data) noexcept {
    return describe(WEFT_SEND, to, tag, data.data, nullptr, data.size);
  }
  static weft_operation receiving(Peer from, Tag tag, const Buffer& into) noexcept {
    return describe(WEFT_RECEIVE, from, tag, nullptr, into.data, into.size);
  }
  static weft_operation noticing(const Region& region, Peer from, Tag tag) noexcept {
    return describe(WEFT_RECEIVE_NOTICE, from, tag, nullptr, nullptr, 0, &region.key());
  }
  static weft_operation putting(const Remote& to, std::uint64_t offset, const auto& data) noexcept {
    return describe(WEFT_PUT, to.owner, 0, data.data, nullptr, data.size, &to.key, offset);
  }
  static weft_operation getting(const Remote& from, std::uint64_t offset, const Buffer& into) noexcept {
    return describe(WEFT_GET, from.owner, 0, nullptr, into.data, into.size, &from.key, offset);
  }
  template <Word T>
  static weft_operation updating(const Remote& at, std::uint64_t offset, Op op, T operand,
                                 T* before) noexcept {
    weft_operation operation =
        describe(WEFT_UPDATE, at.owner, 0, nullptr, before, sizeof(T), &at.key, offset);
    operation.op = static_cast<std::uint8_t>(op);
    operation.is_signed = std::is_signed_v<T>;
    operation.operand = static_cast<std::uint64_t>(operand);
    return operation;
  }

  Result<> run(const weft_operation& operation) const {
    return detail::check(weft_run(handle_.get(), &operation, nullptr), operation.peer);
  }
  Result<Completion> complete(const weft_operation& operation) const {
    weft_completion done = detail::blank_completion;
    return detail::outcome(weft_run(handle_.get(), &operation, &done), done);
  }
  Request start(const weft_operation& operation) const noexcept {
    return Request(weft_start(handle_.get(), &operation));
  }

  Result<Region> expose(const void* memory, std::size_t length, bool is_writable) const {
    RegionKey key;
    const int code = weft_expose(handle_.get(), memory, length, is_writable ? 1 : 0, &key.bits);
    return code == 0 ? Result<Region>(Region(handle_.get(), key)) : detail::last_error(code);
  }

  std::unique_ptr<weft_endpoint, detail::Releaser<weft_close>> handle_;
};

}  // namespace weft::inline v1
