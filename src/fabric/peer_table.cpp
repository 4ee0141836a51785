#include "fabric/peer_table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::fabric {
namespace {

// A peer that turns us down is dialling us, or is swamped. Only one that keeps doing so is out of reach.
constexpr Duration first_redial_delay = std::chrono::milliseconds(2);
constexpr int redial_doublings = 7;
constexpr int most_refusals = 64;
// Longer than any caller pauses.
constexpr Duration end_of_shortage = std::chrono::seconds(2);

}  // namespace

class PeerTable::LinkOwner final : public link::Owner {
 public:
  LinkOwner(PeerTable& table, std::size_t link) noexcept : table_(table), link_(link) {}

  link::Receiver* on_connection(link::EngineId remote, link::Connection& connection,
                                bool we_dialled) override {
    return table_.on_connection(link_, remote, connection, we_dialled);
  }
  void on_dial_failed(link::EngineId remote, Error cause) override { table_.on_dial_failed(remote, cause); }
  void on_link_lost(const Error& cause) override { table_.on_link_lost(link_, cause); }
  void on_call_missed(const Error& cause) override { table_.on_call_missed(cause); }
  [[nodiscard]] std::optional<Key> key_of(link::EngineId remote) const override {
    return table_.key_of(remote);
  }

 private:
  PeerTable& table_;
  std::size_t link_;
};

PeerTable::PeerTable(Exchange& exchange, const Links& links, const Clock& clock, Duration longest_shortage,
                     link::EngineId self)
    : exchange_(exchange), links_(links), clock_(clock), longest_shortage_(longest_shortage), self_(self) {}

PeerTable::~PeerTable() = default;

link::Owner& PeerTable::owner_for_link(std::size_t index) {
  return *owners_.emplace_back(std::make_unique<LinkOwner>(*this, index));
}

PeerId PeerTable::add(const Address& address, const std::optional<Key>& key) {
  const PeerId id = place(address);
  if (key) other_keys_[address.engine()] = *key;
  forgotten_.erase(id);
  return id;
}

PeerId PeerTable::place(const Address& address) {
  const auto [entry, is_new] = ids_.try_emplace(address.engine(), PeerId(peers_.size()));
  if (!is_new) {
    // Of a peer that called first, we had only the id.
    Address& known = addresses_[index_of(entry->second)];
    if (known.bytes().size() < address.bytes().size()) known = address;
  } else if (vacant_.empty()) {
    peers_.emplace_back();
    addresses_.push_back(address);
  } else {
    entry->second = vacant_.extract(vacant_.begin()).value();
    addresses_[index_of(entry->second)] = address;
  }
  return entry->second;
}

std::optional<Key> PeerTable::key_of(link::EngineId engine) const {
  const auto found = other_keys_.find(engine);
  return found != other_keys_.end() ? std::optional(found->second) : std::nullopt;
}

void PeerTable::forget(PeerId id) {
  if (const Peer* peer = find(id); peer == nullptr || peer->state() == Peer::State::ended) {
    erase(id);
  } else {
    forgotten_.insert(id);
  }
}

void PeerTable::erase_forgotten() {
  for (auto next = forgotten_.begin(); next != forgotten_.end();) {
    const PeerId id = *next++;
    if (find(id)->state() == Peer::State::ended) erase(id);
  }
}

void PeerTable::erase(PeerId id) {
  const link::EngineId engine = addresses_[index_of(id)].engine();
  if (const std::unique_ptr<Peer> peer = std::move(peers_[index_of(id)])) {
    peer->leave_no_trace();
    recount_ends();
  }
  ids_.erase(engine);
  other_keys_.erase(engine);
  for (const auto& link : links_) failed_dials_.erase({id, link.get()});
  dials_.erase(id);
  forgotten_.erase(id);
  vacant_.insert(id);
}

void PeerTable::recount_ends() noexcept {
  if (exchange_.first_failed != no_peer && find(exchange_.first_failed) != nullptr) return;
  exchange_.has_ended_peers = false;
  exchange_.first_failed = no_peer;
  for (std::size_t index = 0; index < peers_.size() && exchange_.first_failed == no_peer; ++index) {
    const Errc end = peers_[index] ? peers_[index]->failure().code : Errc::ok;
    exchange_.has_ended_peers |= end != Errc::ok;
    if (end != Errc::ok && end != Errc::peer_closed) exchange_.first_failed = PeerId(index);
  }
}

Peer& PeerTable::materialise(PeerId id) {
  std::unique_ptr<Peer>& peer = peers_[index_of(id)];
  if (!peer) peer = std::make_unique<Peer>(exchange_, id);
  return *peer;
}

Peer& PeerTable::use(PeerId id) {
  if (Peer* known = find(id)) return *known;
  Peer& peer = materialise(id);
  if (is_closing_) {
    peer.end({Errc::peer_closed, "we have closed"});
  } else {
    dial(id);
  }
  return peer;
}

void PeerTable::end(PeerId id, Error cause) {
  dials_.erase(id);
  materialise(id).end(std::move(cause));
}

const link::Link* PeerTable::likely_link(PeerId id) const {
  const auto found = std::ranges::find_if(links_, [&](const auto& link) {
    const std::optional<Bytes> address = addresses_[index_of(id)].for_link(link->name());
    return address && link->may_reach(*address);
  });
  return found == links_.end() ? nullptr : found->get();
}

std::string PeerTable::why_not(PeerId id, const link::Link& link) const {
  if (const auto failed = failed_dials_.find({id, &link}); failed != failed_dials_.end())
    return failed->second;
  const Address& known = addresses_[index_of(id)];
  const std::optional<Bytes> address = known.for_link(link.name());
  if (!address && known.bytes().size() > sizeof(link::EngineId)) return "the peer does not have it";
  if (address && !link.may_reach(*address)) return "the peer is out of its reach";
  return "the peer called us over another";
}

void PeerTable::dial(PeerId id) {
  const Address& address = addresses_[index_of(id)];
  Dial& dial = dials_[id];
  while (dial.link < links_.size()) {
    link::Link& link = *links_[dial.link];
    const std::optional<Bytes> link_address = address.for_link(link.name());
    if (!link_address || !link.may_reach(*link_address)) {
      ++dial.link;
      continue;
    }
    const Result<> started = link.dial(address.engine(), *link_address);
    dial.in_flight = started.has_value();
    if (!started) note_failure(id, started.error());
    if (started || dial.refusals != 0) return;
  }
  end(id,
      {Errc::unreachable, dial.failures.empty() ? "no link that both sides allow leads to it (see WEFT_LINKS)"
                                                : "no link leads to it" + dial.failures});
}

void PeerTable::note_failure(PeerId id, const Error& cause) {
  Dial& dial = dials_[id];
  dial.in_flight = false;
  if (cause.code == Errc::try_again && dial.refusals < most_refusals) {
    dial.again_at = clock_.now() + first_redial_delay * (1 << std::min(dial.refusals++, redial_doublings));
    return;
  }
  const link::Link& link = *links_[dial.link++];
  dial.failures += fmt::format(" ({}: {})", link.name(), cause.message);
  failed_dials_[{id, &link}] = cause.message;
  // The peer may have seen only a hang-up, and be the first to report.
  exchange_.log.write(
      cause.code == Errc::no_memory || cause.code == Errc::system ? LogLevel::warning : LogLevel::info,
      fmt::format("{} does not reach peer {}: {}", link.name(), index_of(id), cause.message));
  dial.refusals = 0;
}

void PeerTable::on_dial_failed(link::EngineId remote, const Error& cause) {
  const auto known = ids_.find(remote);
  // The peer's own call may have got through, and it may even have ended and been forgotten since.
  if (known == ids_.end() || !dials_.contains(known->second)) return;
  const PeerId id = known->second;
  note_failure(id, cause);
  if (dials_[id].refusals == 0) dial(id);
}

// A receive may be waiting for a peer that has not called yet, and now never can.
void PeerTable::on_link_lost(std::size_t link, const Error& cause) {
  exchange_.log.warning(cause.message);
  for (std::size_t index = 0; index < peers_.size(); ++index) {
    const auto id = PeerId(index);
    if (knows(id) && find(id) == nullptr && likely_link(id) == links_[link].get()) end(id, cause);
  }
}

// Who is calling is unknown, and a receive may be waiting for any of them.
void PeerTable::on_call_missed(const Error& cause) {
  const Instant now = clock_.now();
  const std::string explanation = "this process cannot make connections: " + cause.message;
  if (!shortage_ || now - shortage_->last_miss > end_of_shortage) {
    exchange_.log.warning(explanation);
    shortage_ = {.first_miss = now};
  }
  shortage_->last_miss = now;
  if (now - shortage_->first_miss < longest_shortage_) return;
  shortage_->first_miss = now;
  for (std::size_t index = 0; index < peers_.size(); ++index) {
    const auto id = PeerId(index);
    const bool is_unconnected =
        knows(id) && (find(id) == nullptr || find(id)->state() == Peer::State::connecting);
    if (is_unconnected && address_of(id).engine() != self_) end(id, {Errc::unreachable, explanation});
  }
}

link::Receiver* PeerTable::on_connection(std::size_t link, link::EngineId remote,
                                         link::Connection& connection, bool we_dialled) {
  if (we_dialled && !ids_.contains(remote)) return nullptr;
  const PeerId id = place(Address(remote));
  const auto dial = dials_.find(id);
  const bool we_want_it = dial != dials_.end();
  if (!we_dialled && we_want_it && dial->second.in_flight && self_ < remote) return nullptr;
  if (is_closing_ && !we_want_it) return nullptr;
  Peer& peer = materialise(id);
  if (peer.state() != Peer::State::connecting) return nullptr;

  dials_.erase(id);
  if (shortage_ && !we_dialled) shortage_->first_miss = clock_.now();
  peer.open(connection, links_[link]->name());
  exchange_.log.info(fmt::format("connected to peer {} over {}", index_of(id), peer.link_name()));
  // The first link leads only to this engine itself, and a dial that failed has been logged.
  for (std::size_t better = 1; better < link; ++better) {
    const link::Link& unused = *links_[better];
    if (!failed_dials_.contains({id, &unused}))
      exchange_.log.info(
          fmt::format("{} is not used for peer {}: {}", unused.name(), index_of(id), why_not(id, unused)));
  }
  return &peer;
}

void PeerTable::attend(Instant now) {
  for (auto next = dials_.begin(); next != dials_.end();) {
    const auto& [id, state] = *next++;  // Dialling may erase this entry.
    if (!state.in_flight && now >= state.again_at) dial(PeerId(id));
  }
  erase_forgotten();
}

Duration PeerTable::time_to_next_redial() const noexcept {
  Duration shortest = forever;
  for (const auto& [id, dial] : dials_) {
    if (!dial.in_flight) shortest = std::min<Duration>(shortest, dial.again_at - clock_.now());
  }
  return shortest;
}

bool PeerTable::wind_down() {
  is_closing_ = true;
  bool all_ended = true;
  for (std::size_t index = 0; index < peers_.size(); ++index) {
    Peer* peer = peers_[index].get();
    if (peer == nullptr) continue;
    // The other side may have accepted our call already, and would take a hang-up for a death.
    const auto dial = dials_.find(PeerId(index));
    if (dial == dials_.end() || !dial->second.in_flight) peer->wind_down();
    all_ended &= peer->state() == Peer::State::ended;
  }
  std::erase_if(dials_, [&](const auto& dial) { return find(dial.first)->state() == Peer::State::ended; });
  return all_ended;
}

void PeerTable::end_all(const Error& cause) {
  is_closing_ = true;
  dials_.clear();
  for (const std::unique_ptr<Peer>& peer : peers_) {
    if (peer) peer->end(cause);
  }
}

}  // namespace weft::fabric
