#include "bootstrap/foreign/grapevine.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

namespace weft::bootstrap {

Grapevine::Neighbour::Neighbour(Grapevine& grapevine, int rank, bool must_be_there)
    : line(
          grapevine.poller_, grapevine.patience_,
          [&grapevine](const Message& message) { grapevine.hear(message); },
          [&grapevine, rank] { grapevine.note_death(rank); }),
      is_expected(must_be_there) {}

Grapevine::Grapevine(const Place& place, const Settings& settings, Poller poller,
                     std::function<void(const Message&)> deliver)
    : place_(place),
      ports_(settings.ports),
      patience_(settings.host_timeout),
      poller_(std::move(poller)),
      deliver_(std::move(deliver)) {
  if (!is_root()) adopt(parent_of(place.rank), true);
  const long first = (static_cast<long>(place.rank) * fan_out) + 1;
  for (long rank = first; rank < std::min<long>(first + fan_out, place.size); ++rank)
    adopt(static_cast<int>(rank), true);
}

Result<Blob> Grapevine::open() {
  if (auto opened = ticker_.open(poller_, *this); !opened) return Failure(opened.error());
  if (place_.size == 1) return Blob();
  gate_.emplace(poller_, place_.key, [this](const Knock& knock, Fd socket) {
    if (knock.number > place_.rank) attach(knock.number, std::move(socket));  // Others only look for us.
  });
  return gate_->open(ports_, fan_out).map([](const std::vector<net::Endpoint>& endpoints) {
    return pack(endpoints);
  });
}

Result<> Grapevine::connect(std::vector<Blob> cards) {
  cards_ = std::move(cards);
  const int parent_rank = parent_of(place_.rank);
  Neighbour* parent = parent_rank >= 0 ? &neighbours_.at(parent_rank) : nullptr;
  if (parent != nullptr) call(parent_rank, *parent);
  ticker_.set_running(true);
  std::vector<int> awaited;
  awaited.reserve(neighbours_.size());
  for (const auto& [rank, neighbour] : neighbours_) awaited.push_back(rank);
  const auto is_settled = [&](int rank) {
    return neighbours_.at(rank).has_connected || gone_.contains(rank);
  };
  while (!std::ranges::all_of(awaited, is_settled)) {
    if (parent != nullptr && !is_settled(parent_rank) && parent->caller->has_lost(parent->line)) {
      return fail(Errc::unreachable,
                  fmt::format("rank {} cannot reach rank {} ({}). If a firewall is in between, set "
                              "WEFT_PORTS to a range that it lets through",
                              place_.rank, parent_rank, parent->caller->account()));
    }
    pollfd events{.fd = poller_.fd(), .events = POLLIN};
    ::poll(&events, 1, -1);
    turn();
  }
  has_formed_ = true;
  return {};
}

std::vector<int> Grapevine::attend() {
  turn();
  return std::exchange(news_, {});
}

// News that connect() came upon keeps the ticks coming, until attend() has handed it out.
void Grapevine::turn() {
  poller_.dispatch();
  const auto needs_care = [&](const auto& entry) {
    return !entry.second.line.is_at_rest() && !gone_.contains(entry.first);
  };
  ticker_.set_running(!news_.empty() || !untold_departures_.empty() || (gate_ && !gate_->is_at_rest()) ||
                      std::ranges::any_of(neighbours_, needs_care));
}

void Grapevine::on_ready(int /*fd*/) {
  if (!ticker_.take_tick()) return;
  if (gate_) gate_->on_tick(patience_);
  // Only now, since at a job's end all leave at once, and telling each of each would cost the square of its
  // size.
  if (!untold_departures_.empty()) tell_all(Message::of(Topic::left, std::exchange(untold_departures_, {})));
  for (auto& [rank, neighbour] : neighbours_) tend(rank, neighbour);
}

void Grapevine::tend(int rank, Neighbour& neighbour) {
  const bool is_branch = rank > place_.rank;
  if (gone_.contains(rank) || (is_branch && neighbour.line.is_attached())) neighbour.caller.reset();
  if (gone_.contains(rank)) return;
  if (neighbour.line.is_attached()) return neighbour.line.on_tick();
  // At the start, a branch may take any time to come, and connect() reports a parent that is out of reach.
  const bool is_forming = !has_formed_ && !neighbour.has_connected;
  if (!neighbour.caller) return is_forming && is_branch ? void() : call(rank, neighbour);

  neighbour.caller->tend(neighbour.line);
  if (!is_forming && neighbour.caller->is_put_on_hold()) neighbour.line.note_sign_of_life();
  if (is_forming || !neighbour.caller->has_lost(neighbour.line)) return;
  neighbour.is_expected || neighbour.has_connected ? note_death(rank) : note_departure(rank);
}

// It is the branch that makes a line. Its parent calls only to tell one that is stopped from one that is
// dead.
void Grapevine::call(int rank, Neighbour& neighbour) {
  std::vector<net::Endpoint> endpoints;
  std::ignore = unpack(cards_.at(rank), endpoints);
  const auto on_through = [this, rank, &neighbour](Fd socket) {
    rank < place_.rank ? attach(rank, std::move(socket)) : neighbour.line.note_sign_of_life();
  };
  neighbour.caller.emplace(poller_, place_.key, place_.rank, endpoints, patience_, on_through).try_again();
}

Grapevine::Neighbour& Grapevine::adopt(int rank, bool is_expected) {
  const auto [entry, is_new] = neighbours_.try_emplace(rank, *this, rank, is_expected);
  Neighbour& neighbour = entry->second;
  if (!is_new) return neighbour;
  std::vector<int> departures;
  for (const auto& [other, has_died] : gone_)
    has_died ? neighbour.line.tell(Topic::died, other) : departures.push_back(other);
  if (!departures.empty()) neighbour.line.tell(Topic::left, departures);
  return neighbour;
}

void Grapevine::attach(int rank, Fd socket) {
  if (!is_other(rank) || gone_.contains(rank)) return reset_connection(socket);
  Neighbour& neighbour = adopt(rank, true);
  neighbour.has_connected = true;
  neighbour.line.attach(std::move(socket));
}

void Grapevine::hear(const Message& message) {
  if (int rank = 0; message.topic == Topic::died && message.read(rank)) return note_death(rank);
  std::vector<int> ranks;
  if (message.topic != Topic::left || !message.read(ranks)) return deliver_(message);
  for (const int rank : ranks) note_departure(rank);
}

void Grapevine::note_departure(int rank) {
  if (!is_other(rank) || gone_.contains(rank)) return;
  part_with(rank, false);
  untold_departures_.push_back(rank);
  if (!is_root()) adopt(parent_of(place_.rank), false);
}

void Grapevine::note_death(int rank) {
  if (const auto known = gone_.find(rank); !is_other(rank) || (known != gone_.end() && known->second)) return;
  std::vector<int> orphans;
  for (int other = rank + 1; other < place_.size; ++other) {
    if (!gone_.contains(other) && parent_of(other) == rank) orphans.push_back(other);
  }
  part_with(rank, true);
  news_.push_back(rank);
  tell_all(Message::of(Topic::died, rank));
  for (const int orphan : orphans) {
    const int parent = parent_of(orphan);
    if (parent >= 0 && (orphan == place_.rank || parent == place_.rank))
      adopt(orphan == place_.rank ? parent : orphan, true);
  }
}

void Grapevine::part_with(int rank, bool has_died) {
  gone_[rank] = has_died;
  while (gone_.contains(lowest_living_)) ++lowest_living_;
  if (const auto found = neighbours_.find(rank); found != neighbours_.end()) found->second.line.hang_up();
}

int Grapevine::parent_of(int rank) const {
  for (int above = rank; above > 0;) {
    above = (above - 1) / fan_out;
    if (!gone_.contains(above)) return above;
  }
  return lowest_living_ < rank ? lowest_living_ : -1;
}

void Grapevine::tell_all(const Message& message) {
  for (auto& [rank, neighbour] : neighbours_) neighbour.line.post(message);
}

void Grapevine::pass_up(const Message& message) {
  if (const auto parent = neighbours_.find(parent_of(place_.rank)); parent != neighbours_.end())
    parent->second.line.post(message);
}

void Grapevine::pass_down(const Message& message, int rank) {
  int branch = rank;
  while (branch > place_.rank && parent_of(branch) != place_.rank) branch = parent_of(branch);
  for (auto next = neighbours_.upper_bound(place_.rank); next != neighbours_.end(); ++next) {
    if (next->second.line.is_attached() && (rank < 0 || next->first == branch))
      next->second.line.post(message);
  }
}

void Grapevine::leave() {
  untold_departures_.push_back(place_.rank);
  tell_all(Message::of(Topic::left, std::exchange(untold_departures_, {})));
  neighbours_.clear();
  gate_.reset();
}

}  // namespace weft::bootstrap
