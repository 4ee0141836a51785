#include "fabric/engine.hpp"

#include <algorithm>

#include "base/reserve.hpp"
#include "fabric/progress/helper.hpp"
#include "link/self/self_link.hpp"

namespace weft::fabric {
namespace {

// The floor keeps small messages eager in a large job, where only a few peers are ever far ahead.
std::uint32_t credit_per_peer(const EngineOptions& options) noexcept {
  const std::size_t share = options.eager_budget / std::max<std::size_t>(options.expected_peers, 1);
  return std::clamp(share, std::min(options.eager_budget, 32 * kib), 1024 * mib);
}

}  // namespace

Result<std::unique_ptr<Engine>> Engine::create(const EngineOptions& options) {
  auto poller = Poller::open();
  if (!poller) return Failure(poller.error());
  auto bell = Bell::open();
  if (!bell) return Failure(bell.error());
  const link::EngineId id = options.id.value_or(make_random<link::EngineId>());
  return std::unique_ptr<Engine>(new Engine(options, id, std::move(*poller), std::move(*bell)));
}

Engine::Engine(const EngineOptions& options, link::EngineId id, Poller poller, Bell bell)
    : poller_(std::move(poller)),
      peers_(exchange_, links_, *options.clock, options.longest_shortage, id),
      progress_(exchange_, peers_, links_, poller_, *options.clock),
      waiter_(progress_, exchange_, std::move(bell), options.crowded, options.home),
      address_(id),
      key_(options.key) {
  exchange_.clock = options.clock;
  exchange_.log = options.log;
  exchange_.first_route = options.first_route;
  exchange_.is_crowded = options.crowded;
  make_links(options);
}

void Engine::make_links(const EngineOptions& options) {
  const auto next_context = [&] {
    return link::Context{.owner = peers_.owner_for_link(links_.size()),
                         .poller = poller_,
                         .self = address_.engine(),
                         .key = options.key,
                         .eager_credit = credit_per_peer(options),
                         .is_crowded = options.crowded};
  };
  links_.push_back(link::make_self_link(next_context()));
  for (const LinkMaker& maker : options.links) {
    allowed_links_.push_back(maker.name);
    if (auto link = maker.make(next_context())) {
      links_.push_back(std::move(*link));
    } else {
      missing_links_.push_back({link.error().code, maker.name + ": " + link.error().message});
    }
  }
  for (const auto& link : links_) address_.add(link->name(), link->address());
}

Engine::~Engine() {
  helper_.reset();
  Entry entry = enter();
  peers_.end_all({Errc::peer_closed, "we have closed"});
  // A callback may post again, which fails again.
  do {
    fail_posted_receives();
  } while (progress_.run_callbacks(entry));
}

Result<> Engine::start_helper() {
  return Helper::start(gate_, progress_, waiter_).map([&](auto helper) { helper_ = std::move(helper); });
}

void Engine::stop_helper() noexcept { helper_.reset(); }

Blob Engine::neighbourhood() const {
  // The first link leads only to this engine itself.
  const auto found = std::find_if(links_.begin() + 1, links_.end(),
                                  [](const auto& link) { return link->capabilities().shares_memory; });
  return found != links_.end() ? (*found)->address() : Blob{};
}

void Engine::post(Send& send, Delivery delivery) {
  send.done.store(false, std::memory_order_relaxed);
  if (is_revoked(send.envelope.context)) return complete(send, Errc::revoked);
  peers_.use(send.peer).outbox().post(send, delivery);
}

void Engine::match_or_queue(Receive& receive) {
  if (Arrival* arrival = claim(receive.pattern)) return post_claimed(*arrival, receive);
  exchange_.posted.push(receive);
  if (!has_seen_faults()) return;
  if (const PeerId ended = ended_among(receive.depends_on, receive.pattern.context); ended != no_peer)
    exchange_.fail_posted(receive, ended,
                          ended == revoker ? Errc::revoked : peers_.find(ended)->failure().code);
}

void Engine::cancel(Send& send) {
  if (!send.is_done()) peers_.use(send.peer).outbox().cancel(send);
}

void Engine::cancel(Receive& receive) {
  if ((receive.is_done() && !receive.is_stalled()) || !receive.is_posted) return;
  exchange_.posted.erase(receive);
  exchange_.completions.complete(receive, Errc::cancelled);
}

std::optional<MessageInfo> Engine::probe(const Pattern& pattern) {
  const Arrival* arrival = is_revoked(pattern.context) ? nullptr : exchange_.arrivals.find(pattern);
  return arrival != nullptr ? std::optional(arrival->info()) : std::nullopt;
}

Arrival* Engine::claim(const Pattern& pattern) {
  Arrival* arrival = is_revoked(pattern.context) ? nullptr : exchange_.arrivals.find(pattern);
  if (arrival != nullptr) exchange_.arrivals.erase(*arrival);
  return arrival;
}

void Engine::post_claimed(Arrival& message, Receive& receive) {
  receive.done.store(false, std::memory_order_relaxed);
  receive.is_posted = false;
  peers_.find(message.peer)->inbox().hand_over(message, receive);
}

Result<RemoteRegion> Engine::expose(MutableBytes memory, const RegionOptions& options) {
  reserve::refuse_if_in_use();
  Region* region = exchange_.regions.add(memory, options);
  const bool is_chosen = options.key != RegionKey::none;
  if (region == nullptr && is_chosen) return fail(Errc::invalid, "another region has that key");
  if (region == nullptr) return fail(Errc::no_memory, "too many regions are exposed");
  link::Link* link = native_link();
  // Only updates take the guard, so it keeps out only a link that would do them by itself.
  const bool needs_engine = link == nullptr || options.is_sparse || options.is_watchable || is_chosen ||
                            !options.is_readable ||
                            (options.guard != nullptr && link->capabilities().native_atomics);
  // An initiator judges the alignment of a native atomic by its offset.
  const bool is_aligned = std::bit_cast<std::uintptr_t>(memory.data()) % sizeof(std::uint64_t) == 0;
  if (!needs_engine && is_aligned) {
    region->native_key = link->register_memory(memory, options.is_writable);
  }
  return RemoteRegion{region->key(), options.is_sparse ? UINT64_MAX : memory.size(), region->native_key};
}

bool Engine::withdraw(RegionKey key) {
  Region* region = exchange_.regions.find(key);
  if (region == nullptr) return false;
  if (region->native_key != 0) native_link()->deregister_memory(region->native_key);
  region->refuse_watches();
  const Bytes memory = region->memory();
  exchange_.regions.remove(*region);
  let_go_of(memory);
  return true;
}

void Engine::let_go_of(Bytes memory) {
  std::erase_if(exchange_.peers_in_regions, [&](PeerId id) {
    Peer& peer = *peers_.find(id);
    if (peer.responder().has_bodies() && !peer.responder().let_go_of(memory))
      peer.end({Errc::no_memory, "there is no memory left for what it is reading"});
    return !peer.responder().has_bodies();
  });
}

bool Engine::attach(RegionKey key, MutableBytes range) {
  Region* region = exchange_.regions.find(key);
  return region != nullptr && region->options().is_sparse && region->attach(range);
}

bool Engine::detach(RegionKey key, const void* start) {
  Region* region = exchange_.regions.find(key);
  if (region == nullptr || !region->detach(start)) return false;
  let_go_of({});
  return true;
}

link::Link* Engine::native_link() const noexcept {
  const auto found = std::ranges::find_if(links_, [](const auto& link) {
    const link::Capabilities can = link->capabilities();
    return can.native_put || can.native_get || can.native_atomics;
  });
  return found != links_.end() ? found->get() : nullptr;
}

void Engine::post(Access& access) {
  access.done.store(false, std::memory_order_relaxed);
  peers_.use(access.peer).initiator().post(access);
}

bool Engine::progress(Entry& entry) { return progress_.step(entry); }
bool Engine::progress_fully(Entry& entry) { return progress_.step_fully(entry); }

void Engine::wake(PeerId peer) {
  peers_.use(peer).outbox().send_control({.kind = FrameKind::wake});
  flush();
}

Statistics Engine::statistics() const noexcept {
  Statistics now{exchange_.counters};
  now.steps = progress_.steps();
  for (const Receive* next = exchange_.posted.front(); next != nullptr; next = PostedQueue::after(*next))
    ++now.posted_receives;
  for (const Arrival* next = exchange_.arrivals.front(); next != nullptr; next = ArrivalQueue::after(*next)) {
    ++now.waiting_messages;
    if (next->kind != Arrival::Kind::offered) now.waiting_bytes += next->size;
  }
  for (std::uint32_t index = 0; peers_.knows(PeerId{index}); ++index) {
    const Peer* peer = peers_.find(PeerId{index});
    if (peer != nullptr && peer->connection() != nullptr) ++now.connections;
  }
  return now;
}

PeerId Engine::ended_among(PeerId depends_on) const noexcept {
  if (!exchange_.has_ended_peers || depends_on == no_peer) return no_peer;
  if (depends_on == every_peer) return exchange_.first_failed;
  const Peer* peer = peers_.find(depends_on);
  return peer != nullptr && peer->failure().code != Errc::ok ? depends_on : no_peer;
}

Error Engine::failure_of(PeerId peer) const {
  const Peer* known = peer == no_peer || peer == revoker ? nullptr : peers_.find(peer);
  return known != nullptr ? known->failure() : Error{};
}

void Engine::declare_dead(PeerId peer, std::string cause) {
  peers_.end(peer, {Errc::peer_failed, std::move(cause)});
}

std::string_view Engine::link_to(PeerId peer) const noexcept {
  const Peer* known = peers_.find(peer);
  return known != nullptr ? known->link_name() : std::string_view();
}

std::string Engine::why_link_to(PeerId peer) const {
  const auto chosen = std::ranges::find(allowed_links_, link_to(peer));
  if (chosen == allowed_links_.end()) return {};
  std::string reasons;
  auto missing = missing_links_.begin();
  for (const std::string& name : std::span(allowed_links_.begin(), chosen)) {
    const auto made = std::ranges::find_if(links_, [&](const auto& link) { return link->name() == name; });
    if (!reasons.empty()) reasons += "; ";
    reasons += made != links_.end() ? name + ": " + peers_.why_not(peer, **made) : (missing++)->message;
  }
  return reasons;
}

bool Engine::share_memory(Entry& entry, PeerId peer, std::uint64_t name, const Fd& memory) {
  const Peer& taker = peers_.use(peer);
  wait(entry, [&] { return taker.state() != Peer::State::connecting; });
  return taker.connection() != nullptr && taker.connection()->share(name, memory);
}

std::optional<Fd> Engine::take_shared_memory(PeerId peer, std::uint64_t name) {
  Peer* giver = peers_.find(peer);
  if (giver == nullptr) return std::nullopt;
  progress_.ask_for_full_step();
  return giver->take_memory(name);
}

void Engine::close(Entry& entry) {
  wait(entry, [&] { return try_close(); });
  progress_.run_callbacks(entry);
}

bool Engine::try_close() {
  progress_.ask_for_full_step();
  if (!peers_.wind_down()) return false;
  for (const auto& link : links_) link->stop_listening();
  fail_posted_receives();
  return true;
}

void Engine::fail_posted_receives() {
  while (Receive* receive = exchange_.posted.front()) {
    exchange_.posted.erase(*receive);
    receive->message.peer = no_peer;
    exchange_.completions.complete(*receive, Errc::peer_closed);
  }
}

}  // namespace weft::fabric
