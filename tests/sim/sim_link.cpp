#include "sim/sim_link.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <stdexcept>

#include "link/handshake.hpp"

#include "link/native_key.hpp"

namespace weft::sim {

SimLink::SimLink(Network& network, const link::Context& context, const link::Capabilities& capabilities,
                 Fd alarm)
    : network_(network), context_(context), capabilities_(capabilities), alarm_(std::move(alarm)) {
  network_.links_[context_.self] = this;
}

SimLink::~SimLink() {
  network_.links_.erase(context_.self);
  std::erase_if(network_.registrations_,
                [&](const auto& entry) { return entry.second.owner == context_.self; });
  context_.poller.forget(alarm_.get());
  for (const Call& call : calls_) answer(call.caller, fail(Errc::try_again, "the peer hung up"));
}

Result<> SimLink::dial(EngineId remote, Bytes /*address*/) {
  const auto found = network_.links_.find(remote);
  if (found == network_.links_.end()) return fail(Errc::unreachable, "nobody listens");
  found->second->calls_.push_back({network_.after_a_delay(), context_.self});
  network_.nudge(remote);
  return {};
}

std::uint64_t SimLink::register_memory(MutableBytes memory, bool is_writable) {
  if (!capabilities_.native_put && !capabilities_.native_get && !capabilities_.native_atomics) return 0;
  const std::uint64_t key = (network_.dice.next() | 1) & ~link::key_without_atomics;
  network_.registrations_.emplace(key, Network::Registration{context_.self, memory, is_writable});
  return key;
}

template <class Event>
std::optional<Event> SimLink::take_due(std::vector<Event>& events) {
  network_.events += events.size();
  const auto due =
      std::ranges::find_if(events, [&](auto& event) { return event.due <= network_.clock.now(); });
  if (due == events.end()) return std::nullopt;
  Event event = std::move(*due);
  events.erase(due);
  return event;
}

bool SimLink::poll() {
  flush();
  bool active = false;
  for (; const std::optional<Call> call = take_due(calls_); active = true) {
    const auto caller = network_.links_.find(call->caller);
    if (caller != network_.links_.end()) answer(call->caller, accept(*caller->second));
  }
  for (; std::optional<Answer> heard = take_due(answers_); active = true) {
    if (heard->connection) {
      adopt(std::move(*heard->connection), true);
    } else {
      context_.owner.on_dial_failed(heard->dialled, heard->connection.error());
    }
  }
  for (const auto& connection : connections_) active |= connection->deliver();
  return active;
}

// Returns the caller's end.
Result<std::unique_ptr<SimConnection>> SimLink::accept(const SimLink& caller) {
  link::Handshake dialler(caller.context_, caller.capabilities_, context_.self);
  link::Handshake listener(context_, capabilities_, std::nullopt);
  const Result<Blob> proven = listener.answer(dialler.opening())
                                  .and_then([&](const Blob& hello) { return dialler.answer(hello); })
                                  .and_then([&](const Blob& proof) { return listener.answer(proof); });
  if (!proven) return Failure(proven.error());

  const SimConnection::Route route{context_.self, caller.context_.self, std::make_shared<Wire>(),
                                   std::make_shared<Wire>()};
  const bool welcome = adopt(std::make_unique<SimConnection>(network_, listener.agreed(), route), false);
  return dialler.answer(link::Handshake::verdict(welcome)).map([&](const Blob& /*nothing*/) {
    return std::make_unique<SimConnection>(network_, dialler.agreed(), route.reversed());
  });
}

void SimLink::answer(EngineId caller, Result<std::unique_ptr<SimConnection>> connection) {
  const auto found = network_.links_.find(caller);
  if (found == network_.links_.end()) return;
  found->second->answers_.push_back({network_.after_a_delay(), context_.self, std::move(connection)});
  network_.nudge(caller);
}

bool SimLink::adopt(std::unique_ptr<SimConnection> connection, bool we_dialled) {
  link::Receiver* receiver = context_.owner.on_connection(connection->remote(), *connection, we_dialled);
  if (receiver != nullptr) connections_.emplace_back(std::move(connection))->open(*receiver);
  return receiver != nullptr;
}

void SimLink::flush() noexcept {
  for (const auto& connection : connections_) connection->flush();
}

void SimLink::arm(bool /*wants_room*/) noexcept {
  is_armed_ = true;
  const auto has_news = [](const auto& connection) {
    return !connection->has_ended() && connection->has_news();
  };
  if (!calls_.empty() || !answers_.empty() || std::ranges::any_of(connections_, has_news)) nudge();
}

void SimLink::nudge() noexcept {
  if (std::exchange(is_armed_, false)) ::eventfd_write(alarm_.get(), 1);
}

void SimLink::on_ready(int fd) {
  eventfd_t nudges = 0;
  ::eventfd_read(fd, &nudges);
}

SimConnection& SimLink::connection_to(EngineId remote) const {
  for (const auto& connection : connections_) {
    if (connection->remote() == remote && !connection->has_ended()) return *connection;
  }
  throw std::logic_error("the simulated links are not connected");
}

}  // namespace weft::sim
