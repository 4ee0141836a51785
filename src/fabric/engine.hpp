#pragma once

#include <concepts>

#include "fabric/progress/waiter.hpp"

namespace weft::fabric {

class Helper;

using link::Delivery;

struct EngineOptions {
  Key key{};
  /// Fastest first. One that cannot be made is left out, and Engine::missing_links() says why.
  std::vector<LinkMaker> links;
  /// The eager budget is divided among this many peers.
  std::size_t expected_peers = 1;
  std::size_t eager_budget = 16 * mib;
  /// More threads want to run than there are cores, so waiting starts out with no spin. The engine finds out
  /// whether that holds, either way.
  bool crowded = false;
  /// For large messages within a host, until the routes have been timed.
  Route first_route = Route::frames;
  /// Where a waiting thread goes back to.
  HomeCpu home;
  /// If no call could be taken for this long, the peers that are not connected yet are out of reach.
  Duration longest_shortage = std::chrono::seconds(15);
  Log log;
  const Clock* clock = &real_clock();
  /// Random unless given.
  std::optional<link::EngineId> id;
};

/// Sends and receives matched messages, and reaches peers' memory, over any link. An engine has no globals,
/// so a process may have several.
///
/// Any thread may use it, through an Entry. A function that takes the entry may release it for a while,
/// and runs callbacks. The others need it held too, unless they say otherwise, and never release it.
/// A PeerId must come from this engine.
class Engine : Pinned {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Engine>> create(const EngineOptions& options);

  /// Not held. Without close() first, peers see a failure, and pending operations fail here and now.
  ~Engine();

  /// Not held. From now on the engine makes progress by itself. Add the peers that you know of first.
  [[nodiscard]] Result<> start_helper();
  /// Not held.
  void stop_helper() noexcept;

  [[nodiscard]] Entry enter() noexcept { return Entry(gate_); }

  // These never change, and need no entry.
  [[nodiscard]] const Address& address() const noexcept { return address_; }
  [[nodiscard]] const Links& links() const noexcept { return links_; }
  [[nodiscard]] const std::vector<Error>& missing_links() const noexcept { return missing_links_; }
  /// Equal for engines that can probably share memory. Empty if this one cannot with any.
  [[nodiscard]] Blob neighbourhood() const;

  /// Costs no connection until the peer is used. The engine's own address is a peer like any other.
  PeerId add_peer(const Address& address) { return peers_.add(address); }
  /// For an engine that may hold another key than ours, as one of another job does.
  PeerId add_peer(const Address& address, const Key& key) {
    return peers_.add(address, key != key_ ? std::optional(key) : std::nullopt);
  }
  /// The caller is done with this peer, and has nothing pending that names it. Once it has ended, or now if
  /// it is unused, all its state and its unreceived messages go, and its id may be given to another. Until
  /// then, add_peer() takes this back.
  void forget(PeerId peer) { peers_.forget(peer); }

  /// What another engine needs to add this peer.
  [[nodiscard]] const Address& address_of(PeerId peer) const noexcept { return peers_.address_of(peer); }
  [[nodiscard]] Key key_of(PeerId peer) const {
    return peers_.key_of(address_of(peer).engine()).value_or(key_);
  }

  /// Peers are numbered from zero, also those that have called us.
  [[nodiscard]] bool knows(PeerId peer) const noexcept { return peers_.knows(peer); }

  /// Sends a short message with no operation. False means that nothing happened: post a Send instead.
  [[nodiscard]] bool try_send(PeerId to, const Envelope& envelope, const Buffer& data,
                              Delivery delivery) noexcept {
    Peer* peer = peers_.find(to);
    if (delivery == Delivery::may_gather) exchange_.has_gathered = true;
    return peer != nullptr && !is_revoked(envelope.context) &&
           peer->outbox().try_send(envelope, data, delivery);
  }

  /// Messages from one engine to another are matched in the order sent. The operation may be done on return.
  void post(Send& send, Delivery delivery = Delivery::may_gather);

  /// Whether no receive can be done as it is posted. Posting one then throws nothing.
  [[nodiscard]] bool would_only_queue() const noexcept {
    return exchange_.arrivals.front() == nullptr && !has_seen_faults();
  }
  void post(Receive& receive) {
    receive.done.store(false, std::memory_order_relaxed);
    if (would_only_queue()) [[likely]] {
      exchange_.posted.push(receive);
    } else {
      match_or_queue(receive);
    }
  }

  /// The operation still completes: with `cancelled` if it was in time, and otherwise as it would have.
  void cancel(Send& send);
  void cancel(Receive& receive);

  /// The message that a receive with this pattern would get, if it is here.
  [[nodiscard]] std::optional<MessageInfo> probe(const Pattern& pattern);
  /// Takes that message out of matching, or returns null. It must then be given to post_claimed().
  [[nodiscard]] Arrival* claim(const Pattern& pattern);
  void post_claimed(Arrival& message, Receive& receive);

  /// Lets peers reach `memory` until it is withdrawn. It fails if a million are exposed, or its key is taken.
  [[nodiscard]] Result<RemoteRegion> expose(MutableBytes memory, const RegionOptions& options = {});
  /// No peer touches the memory after this. False if there is no such region.
  bool withdraw(RegionKey key);
  /// For a sparse region. False if the range overlaps another, or if none starts there.
  [[nodiscard]] bool attach(RegionKey key, MutableBytes range);
  [[nodiscard]] bool detach(RegionKey key, const void* start);

  /// A short, unconfirmed put with no operation. False means that nothing happened: post an Access instead.
  [[nodiscard]] bool try_put(PeerId to, const RemoteRegion& region, std::uint64_t offset,
                             const Buffer& data) noexcept {
    Peer* peer = peers_.find(to);
    return peer != nullptr && peer->initiator().try_put(region, offset, data);
  }
  /// The access may be done on return. What it sends may wait for company until the next flush().
  void post(Access& access);

  /// Does what can be done without waiting. Returns whether that was anything.
  bool progress(Entry& entry);
  /// Also looks for new connections and deaths, which a helper thread otherwise arranges for.
  bool progress_fully(Entry& entry);
  /// Sends what was posted with Delivery::may_gather. Progress and waits do this too.
  void flush() noexcept { progress_.flush_gathered(); }
  /// Call it when a poll for the application found nothing: in a crowd, it lets others run.
  void pause(Entry& entry) { waiter_.pause(entry); }

  /// Whether other threads have lately wanted the core of one that waits.
  [[nodiscard]] bool is_crowded() const noexcept { return exchange_.is_crowded; }

  /// For a caller that sleeps in a loop of its own: after this, and a progress that finds nothing, traffic
  /// makes descriptor() readable. What races with it is left to the helper.
  void arm() noexcept { progress_.arm(); }
  [[nodiscard]] int descriptor() const noexcept { return progress_.descriptor(); }

  /// Makes progress until `done`, a Condition, which is asked with the engine held. It may depend on
  /// completions, arrivals, failures and shared memory. For memory that a peer writes, pass a flag that the
  /// peer can see: it is nonzero while this thread may be asleep, and the peer must then wake() us after
  /// writing.
  template <std::invocable Test>
  void wait(Entry& entry, const Test& done, std::atomic<std::uint32_t>* asleep = nullptr) {
    if (done()) {
      flush();
    } else {
      waiter_.wait(entry, done, asleep);
    }
  }
  template <std::derived_from<Operation> Kind>
  void wait(Entry& entry, const Kind& operation) {
    wait(entry, Done<Kind>{operation});
  }
  /// A wait that has to sleep keeps what this word holds then, such as the number of the face's call.
  void label_waits_with(const std::atomic<std::uint32_t>& word) noexcept { waiter_.label_with(word); }
  void wake(PeerId peer);
  /// Call it after changing anything else that another thread's condition may depend on.
  void announce() noexcept { exchange_.completions.announce(); }
  /// Completes an operation that the caller made pending itself, so that waits and callbacks treat it alike.
  void complete(Operation& operation, Errc outcome) noexcept {
    exchange_.completions.complete(operation, outcome);
  }
  /// Has `errand.on_done` run once, with the engine not held, by the next of the application's threads that
  /// makes progress, and never by the helper. It is for work that calls the application's own code.
  void call_on_user_thread(Operation& errand) noexcept { exchange_.completions.add_errand(errand); }
  /// How many operations have completed. A costly condition need not look again until this changes.
  [[nodiscard]] std::uint64_t completions() const noexcept { return exchange_.completions.count(); }

  /// It walks the queues and the peers.
  [[nodiscard]] Statistics statistics() const noexcept;

  /// Until a peer has ended or a context is revoked, this is false and nothing below needs asking.
  [[nodiscard]] bool has_seen_faults() const noexcept {
    return exchange_.has_ended_peers || exchange_.revocations.any();
  }
  /// Unlike that, it needs no entry.
  [[nodiscard]] bool has_ever_seen_faults() const noexcept {
    return exchange_.has_ever_seen_faults.load(std::memory_order_relaxed);
  }
  /// That peer if it has ended, or for every_peer the first to have failed. Otherwise no_peer.
  [[nodiscard]] PeerId ended_among(PeerId depends_on) const noexcept;
  /// Whose end would fail a receive with this `depends_on` and context: a peer, `revoker` or no_peer.
  [[nodiscard]] PeerId ended_among(PeerId depends_on, std::uint64_t context) const noexcept;
  /// Without one, any failure concerns every context. It must outlive the engine.
  void appoint(Referee& referee) noexcept { exchange_.referee = &referee; }
  /// Call it when the referee has changed its mind.
  void review_stalled() noexcept;
  /// For good, and at this engine only: every send and receive in the context that has not been matched
  /// completes with `revoked`.
  void revoke(std::uint64_t context);
  [[nodiscard]] bool is_revoked(std::uint64_t context) const noexcept {
    return exchange_.revocations.has(context);
  }
  /// Why the peer has ended, as a clause such as "its process has ended". The code is `ok` if it has not.
  [[nodiscard]] Error failure_of(PeerId peer) const;
  /// News from outside, such as a launcher's.
  void declare_dead(PeerId peer, std::string cause);
  /// For the descriptor that such news comes on. Its watcher runs with the engine held.
  [[nodiscard]] Poller& poller() noexcept { return poller_; }

  /// The link that carries or carried this peer's traffic, or empty if there has been none.
  [[nodiscard]] std::string_view link_to(PeerId peer) const noexcept;
  /// For people: what spoke against each faster link. Empty if there is none, or no connection yet.
  [[nodiscard]] std::string why_link_to(PeerId peer) const;
  /// Hands over memory from create_shared_memory(), once connected. False if the link cannot.
  [[nodiscard]] bool share_memory(Entry& entry, PeerId peer, std::uint64_t name, const Fd& memory);
  /// What the peer shared under that name, if it has come. The descriptor is empty if we had none to spare.
  [[nodiscard]] std::optional<Fd> take_shared_memory(PeerId peer, std::uint64_t name);

  /// Ends every connection in good order. All that was sent is delivered first;
  /// offers that nobody has matched, and receives that wait for a message, fail with `peer_closed`.
  void close(Entry& entry);
  /// close() for a caller that cannot wait: call it after each progress, until it returns true.
  [[nodiscard]] bool try_close();

 private:
  friend class Survey;

  Engine(const EngineOptions& options, link::EngineId id, Poller poller, Bell bell);

  void make_links(const EngineOptions& options);
  [[nodiscard]] link::Link* native_link() const noexcept;
  void let_go_of(Bytes memory);
  void match_or_queue(Receive& receive);
  void fail_posted_receives();

  Gate gate_;
  Exchange exchange_;
  Poller poller_;
  PeerTable peers_;
  Links links_;  // After what they call back into, so that they go first.
  Progress progress_;
  Waiter waiter_;
  Address address_;
  Key key_;
  std::vector<std::string> allowed_links_;
  std::vector<Error> missing_links_;
  std::unique_ptr<Helper> helper_;
};

}  // namespace weft::fabric
