#include "link/proxy/agent.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>

#include <algorithm>

#include "base/proxy_call.hpp"
#include "base/yields.hpp"
#include "link/proxy/proxy_link.hpp"

namespace weft::link::proxy {
namespace {

using namespace std::chrono_literals;

// Long enough for a peer's reply. The proxy has no core of its own, so it yields all the while.
constexpr Duration poll_time = 100us;
// See Link::arm().
constexpr Duration nap = 1ms;
constexpr std::uint32_t steps_between_full_steps = 64;
// A client that is this far behind gets no more for now.
constexpr std::size_t most_segments_lent = 8;
constexpr std::size_t most_peers = 65536;

// The adapter cannot reach the client's memory, so the client's engine does remote accesses with frames.
Capabilities as_relayed(const Capabilities& can) noexcept {
  return {.max_frame = can.max_frame,
          .max_body = can.max_body,
          .eager_limit = can.eager_limit,
          .eager_credit = can.eager_credit,
          .loose_bodies = can.loose_bodies};
}

std::optional<Key> key_in(Bytes bytes) noexcept {
  return bytes.size() == sizeof(Key) ? std::optional(load<Key>(bytes.data())) : std::nullopt;
}

}  // namespace

Result<std::unique_ptr<Agent>> Agent::open(const Identity& identity, int socket, int process) {
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  Result<Fd> memory = create_shared_memory("weft-proxy", sizeof(Layout));
  if (!memory) return Failure(memory.error());
  return Mapping::of(*memory).map([&](Mapping mapping) {
    return std::unique_ptr<Agent>(
        new Agent(identity, socket, process, std::move(*poller), std::move(*memory), std::move(mapping)));
  });
}

Agent::Agent(const Identity& identity, int socket, int process, Poller poller, Fd memory, Mapping mapping)
    : identity_(identity),
      socket_(socket),
      process_(process),
      poller_(std::move(poller)),
      memory_(std::move(memory)),
      mapping_(std::move(mapping)),
      commons_{.tube = {mapping_.at<Layout>(0)->to_client, mapping_.at<Layout>(0)->to_proxy, socket},
               .hear_client = [this] { hear_client(); }} {}

Result<const Link*> Agent::add_link(Maker make, Tally& tally) {
  Carrier& carrier = carriers_.emplace_back(*this, tally);
  Result<std::unique_ptr<Link>> made =
      make({carrier, poller_, identity_.self, identity_.key, identity_.eager_credit, segment_size,
            Bytes(mapping_.data(), mapping_.size())});
  if (made) return (carrier.link = std::move(*made)).get();
  carriers_.pop_back();
  return Failure(made.error());
}

Capabilities Agent::capabilities() const noexcept {
  return as_relayed(carriers_.front().link->capabilities());
}

Blob Agent::address() const {
  WireWriter out;
  for (const Carrier& carrier : carriers_)
    out.put_text(carrier.link->name()).put_sized(carrier.link->address());
  return out.take();
}

Result<> Agent::run(std::function<void()> on_connection) {
  on_connection_ = std::move(on_connection);
  memory_.reset();
  std::optional<Instant> idle_since;
  Yields yields;
  for (std::uint32_t steps = 0; has_client_ && !is_betrayed_; ++steps) {
    const bool is_due = steps % steps_between_full_steps == 0;
    if (is_due) doze({}, false);
    if (step(is_due || idle_since)) {
      idle_since.reset();
    } else if (const Instant now = real_clock().now();
               now - idle_since.value_or(now) < poll_time && !yields.are_too_dear([&] { return now; })) {
      idle_since = idle_since.value_or(now);
      ::sched_yield();
      yields.note(now, real_clock().now());
    } else {
      sleep();
      idle_since = real_clock().now();
    }
  }
  if (is_betrayed_) return fail(Errc::bad_frame, "it has broken the protocol in its shared memory");
  step(false);  // Its last words.
  return {};
}

bool Agent::step(bool is_full) {
  bool active = commons_.tube.drain();
  active |= hear_client();
  if (!may_listen_ && std::exchange(is_listening_, false)) {
    for (const Carrier& carrier : carriers_) carrier.link->stop_listening();
  }
  const auto flush = [&] {
    for (const Carrier& carrier : carriers_) carrier.link->flush();
  };
  if (active) flush();
  if (!is_congested()) active |= turn_links(is_full);
  if (!settle_relays()) return active;
  flush();
  return true;
}

bool Agent::turn_links(bool is_full) {
  bool active = !unstarted_.empty();
  for (; !unstarted_.empty(); unstarted_.pop_front()) start(std::move(unstarted_.front()));
  if (is_full) {
    active |= poller_.dispatch();
    for (const Carrier& carrier : carriers_) carrier.link->attend(real_clock().now());
  }
  for (const Carrier& carrier : carriers_) active |= !carrier.link->is_unused() && carrier.link->poll();
  return active;
}

bool Agent::settle_relays() {
  bool active = false;
  std::erase_if(commons_.unsettled, [&](Relay* relay) {
    active |= relay->settle();
    if (!relay->leave_unsettled()) return false;
    if (relay->has_ended()) relays_.erase(relay->id());
    return true;
  });
  return active;
}

// The links are then left alone, so the overflow holds at most what one turn of them brings.
bool Agent::is_congested() const noexcept {
  return commons_.tube.has_overflow() || commons_.lent.count() >= most_segments_lent;
}

void Agent::sleep() {
  const bool heeds_links = !is_congested();
  commons_.tube.arm(!heeds_links);
  for (const Carrier& carrier : carriers_) carrier.link->arm(true);
  for (Duration limit = nap; !step(true) && !is_betrayed_ && !doze(limit, heeds_links);) limit = forever;
  commons_.tube.disarm();
}

// Returns false if the time ran out.
bool Agent::doze(Duration limit, bool heeds_links) {
  std::array<pollfd, 3> set{
      {{socket_, POLLIN}, {process_, POLLIN}, {heeds_links ? poller_.fd() : -1, POLLIN}}};
  const timespec timeout = to_timespec(limit);
  const int ready = ::ppoll(set.data(), set.size(), limit == forever ? nullptr : &timeout, nullptr);
  if ((set[0].revents != 0 && !commons_.tube.silence()) || set[1].revents != 0) has_client_ = false;
  return ready != 0;
}

// It stops after a verdict, since nothing may be sent on a connection until its link has had the answer.
bool Agent::hear_client() {
  Tube& tube = commons_.tube;
  const bool was_waiting = awaits_verdict_;
  std::size_t heard = 0;
  while (heard < ring_size && awaits_verdict_ == was_waiting && !is_betrayed_) {
    const std::optional<Tube::Entry> entry = tube.peek();
    is_betrayed_ = entry ? !hear(entry->record, entry->content) : tube.is_garbled();
    if (!entry) break;
    tube.pop(*entry);
    heard += footprint(entry->record.size);
  }
  if (heard != 0) tube.finish_reading();
  return heard != 0;
}

// False if the client has broken the protocol.
bool Agent::hear(const Record& record, Bytes content) {
  switch (record.kind) {
    case Kind::frame:
    case Kind::body:
    case Kind::close:
    case Kind::drop: {
      const auto found = relays_.find(record.connection);
      return found == relays_.end() || found->second.take(record, content);  // Its end may have crossed this.
    }
    case Kind::release:
      if (record.segment >= segment_count || !commons_.lent[record.segment]) return false;
      commons_.lent.reset(record.segment);
      commons_.tube.return_segment(record.segment);
      return true;
    case Kind::dial: {
      if (content.size() > longest_dial || unstarted_.size() + dials_.size() >= most_peers) return false;
      WireReader in(content);
      Dial dial{in.get<EngineId>(), key_in(in.get_sized()), in.get_blob(), carriers_.begin()};
      if (in.ok()) unstarted_.push_back(std::move(dial));
      return in.ok();
    }
    case Kind::verdict:
      if (record.connection == last_offered_ && std::exchange(awaits_verdict_, false))
        verdict_ = {record.amount != 0, key_in(content)};
      return true;
    case Kind::stop_listening:
      may_listen_ = false;
      return true;
    default:
      return false;
  }
}

// Goes through the links as an engine would, from the one that the dial has come to.
void Agent::start(Dial dial) {
  for (; dial.carrier != carriers_.end(); ++dial.carrier) {
    Link& link = *dial.carrier->link;
    const Bytes address = address_for(link.name(), dial.address);
    if (address.empty() || !link.may_reach(address)) continue;
    // The link asks for the key at once, and finds it here.
    const auto entry = dials_.emplace(dial.remote, dial);
    const Result<> started = link.dial(dial.remote, address);
    if (started) return;
    dials_.erase(entry);
    dial.note(started.error());
    if (dial.failure.code == Errc::try_again) break;
  }
  give_up(dial);
}

void Agent::Dial::note(const Error& cause) {
  failure.code = cause.code;
  failure.message +=
      fmt::format("{}{}: {}", failure.message.empty() ? "" : "; ", carrier->link->name(), cause.message);
}

void Agent::give_up(const Dial& dial) {
  Error failure = dial.failure;
  if (failure.message.empty()) failure.message = "none of the host's links leads to it";
  commons_.tube.put({Kind::dial_failed}, bytes_of(dial.remote), encode_error(failure));
}

std::optional<Agent::Dial> Agent::take_dial(EngineId remote, const Carrier& carrier) {
  for (auto [next, end] = dials_.equal_range(remote); next != end; ++next) {
    if (&*next->second.carrier == &carrier) return std::move(dials_.extract(next).mapped());
  }
  return std::nullopt;
}

void Agent::Carrier::on_dial_failed(EngineId remote, Error cause) {
  std::optional<Dial> dial = agent.take_dial(remote, *this);
  if (!dial) return;
  dial->note(cause);
  if (cause.code == Errc::try_again) return agent.give_up(*dial);
  ++dial->carrier;
  agent.unstarted_.push_back(std::move(*dial));
}

Receiver* Agent::Carrier::on_connection(EngineId remote, Connection& connection, bool we_dialled) {
  if (we_dialled) agent.take_dial(remote, *this);
  return agent.offer(remote, connection, we_dialled, tally);
}

std::optional<Key> Agent::Carrier::key_of(EngineId remote) const {
  if (const auto dial = agent.dials_.find(remote); dial != agent.dials_.end()) return dial->second.key;
  for (const auto& [id, relay] : agent.relays_) {
    if (relay.other_key && relay.other_key->first == remote) return relay.other_key->second;
  }
  return std::nullopt;
}

// Only the client's engine knows whether it wants the connection, and the link wants to know now. So we wait,
// as the peer would for a process of the host's own.
Receiver* Agent::offer(EngineId remote, Connection& connection, bool we_dialled, Tally& tally) {
  on_connection_();
  while (relays_.contains(++last_offered_)) {
  }
  WireWriter terms;
  encode(as_relayed(connection.capabilities()), terms.put(remote).put<std::uint8_t>(we_dialled ? 1 : 0));
  commons_.tube.put({.kind = Kind::offer, .connection = last_offered_}, terms.bytes());

  verdict_ = {};
  awaits_verdict_ = true;
  while (awaits_verdict_ && has_client_ && !is_betrayed_ && (we_dialled || may_listen_)) {
    commons_.tube.arm(false);
    const bool has_drained = commons_.tube.drain();
    if (!hear_client() && !has_drained && !is_betrayed_) doze(forever, false);
  }
  awaits_verdict_ = false;
  if (!verdict_.is_welcome) return nullptr;
  Relay& relay = relays_.try_emplace(last_offered_, commons_, last_offered_, connection, tally).first->second;
  if (verdict_.key) relay.other_key.emplace(remote, *verdict_.key);
  return &relay;
}

}  // namespace weft::link::proxy
