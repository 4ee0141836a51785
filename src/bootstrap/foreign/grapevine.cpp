#include "bootstrap/foreign/grapevine.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

namespace weft::bootstrap {

Grapevine::Neighbour::Neighbour(Grapevine& grapevine, int rank)
    : line(
          grapevine.poller_, grapevine.patience_,
          [&grapevine, rank](const Message& message) { grapevine.hear(rank, message); },
          [&grapevine, rank] { grapevine.spread(rank); }) {}

Grapevine::Grapevine(const Place& place, const Settings& settings, Poller poller)
    : place_(place), ports_(settings.ports), patience_(settings.host_timeout), poller_(std::move(poller)) {
  if (parent() >= 0) neighbours_.try_emplace(parent(), *this, parent());
  const long first = (static_cast<long>(place.rank) * fan_out) + 1;
  for (long rank = first; rank < std::min<long>(first + fan_out, place.size); ++rank)
    neighbours_.try_emplace(static_cast<int>(rank), *this, static_cast<int>(rank));
}

Result<Blob> Grapevine::open() {
  if (auto opened = ticker_.open(poller_, *this); !opened) return Failure(opened.error());
  if (neighbours_.upper_bound(place_.rank) == neighbours_.end()) return Blob();
  gate_.emplace(poller_, place_.key,
                [this](const Knock& knock, Fd socket) { attach(knock.number, std::move(socket)); });
  return gate_->open(ports_, fan_out).map([](const std::vector<net::Endpoint>& endpoints) {
    return pack(endpoints);
  });
}

Result<> Grapevine::connect(const std::vector<Blob>& cards) {
  if (parent() >= 0) {
    std::vector<net::Endpoint> endpoints;
    if (!unpack(cards.at(parent()), endpoints)) return fail(Errc::bad_frame, "it has garbled an address");
    caller_.emplace(poller_, place_.key, place_.rank, endpoints, patience_,
                    [this](Fd socket) { attach(parent(), std::move(socket)); });
    caller_->try_again();
  }
  ticker_.set_running(true);
  while (!std::ranges::all_of(neighbours_, [](const auto& entry) { return entry.second.has_connected; })) {
    if (parent() >= 0 && !neighbours_.at(parent()).has_connected && has_lost_parent()) {
      return fail(Errc::unreachable,
                  fmt::format("rank {} cannot reach rank {} ({}). If a firewall is in between, set "
                              "WEFT_PORTS to a range that it lets through",
                              place_.rank, parent(), caller_->account()));
    }
    pollfd events{.fd = fd(), .events = POLLIN};
    ::poll(&events, 1, -1);
    turn();
  }
  return {};
}

std::vector<int> Grapevine::attend() {
  turn();
  return std::exchange(news_, {});
}

// News that connect() came upon keeps the ticks coming, until attend() has handed it out.
void Grapevine::turn() {
  poller_.dispatch();
  const auto needs_care = [](const auto& entry) {
    return !entry.second.is_gone && !entry.second.line.is_at_rest();
  };
  ticker_.set_running(!news_.empty() || (gate_ && !gate_->is_at_rest()) ||
                      std::ranges::any_of(neighbours_, needs_care));
}

void Grapevine::on_ready(int /*fd*/) {
  if (!ticker_.take_tick()) return;
  if (gate_) gate_->on_tick(patience_);
  for (auto& [rank, neighbour] : neighbours_) {
    if (neighbour.is_gone) continue;
    if (rank == parent()) {
      caller_->tend(neighbour.line);
    } else {
      neighbour.line.on_tick();
    }
    if (neighbour.has_connected && (rank == parent() ? has_lost_parent() : neighbour.line.has_run_out()))
      spread(rank);
  }
}

bool Grapevine::has_lost_parent() const { return caller_->has_lost(neighbours_.at(parent()).line); }

void Grapevine::attach(int rank, Fd socket) {
  const auto found = neighbours_.find(rank);
  if (found == neighbours_.end()) return;
  found->second.has_connected = true;
  found->second.line.attach(std::move(socket));
}

void Grapevine::hear(int from, const Message& message) {
  int rank = -1;
  if (message.topic == Topic::left) part_with(from);
  if (message.topic == Topic::died && message.read(rank) && rank >= 0 && rank < place_.size) spread(rank);
}

void Grapevine::part_with(int rank) {
  const auto found = neighbours_.find(rank);
  if (found == neighbours_.end()) return;
  found->second.is_gone = true;
  found->second.line.hang_up();
}

void Grapevine::spread(int dead) {
  if (dead == place_.rank || !dead_.insert(dead).second) return;
  part_with(dead);
  news_.push_back(dead);
  for (auto& [rank, neighbour] : neighbours_) neighbour.line.tell(Topic::died, dead);
}

void Grapevine::leave() {
  for (auto& [rank, neighbour] : neighbours_) {
    neighbour.line.tell(Topic::left, place_.rank);
    part_with(rank);
  }
  gate_.reset();
}

}  // namespace weft::bootstrap
