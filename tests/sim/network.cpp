#include "sim/network.hpp"

#include <sys/eventfd.h>

#include "sim/sim_link.hpp"

namespace weft::sim {

Result<std::unique_ptr<link::Link>> Network::make_link(const link::Context& context,
                                                       link::Capabilities capabilities) {
  Fd alarm(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!alarm) return fail_errno("eventfd");
  const int fd = alarm.get();
  capabilities.eager_credit = context.eager_credit;
  auto link = std::make_unique<SimLink>(*this, context, capabilities, std::move(alarm));
  if (auto watched = context.poller.watch(fd, *link); !watched) return Failure(watched.error());
  return link;
}

void Network::inject(EngineId from, EngineId to, Bytes frame, Bytes body) {
  SimConnection& connection = links_.at(from)->connection_to(to);
  connection.put({.frame = {frame.begin(), frame.end()}, .body = body});
  connection.flush();
}

Instant Network::after_a_delay() noexcept {
  return clock.now() + tick * static_cast<int>(dice.below(weather.longest_delay + 1));
}

void Network::nudge(EngineId engine) {
  ++events;
  if (const auto found = links_.find(engine); found != links_.end()) found->second->nudge();
}

}  // namespace weft::sim
