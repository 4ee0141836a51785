#include "link/tcp/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/net/keepalive.hpp"

namespace weft::link::tcp {
namespace {

using namespace std::chrono_literals;

// A host in a cluster takes a call well within this, so the next address is seldom troubled.
constexpr Duration quick_tick = 10ms;
// If a host has taken the call, the process is probably just busy. But it may be another's, which never
// speaks.
constexpr Duration head_start_once_taken = 1s;
constexpr Duration longest_pause = 200ms;

}  // namespace

Search::Search(Commons& commons, const Context& context, const Capabilities& ours, Client& client, Plan plan)
    : commons_(commons), context_(context), ours_(ours), client_(client), plan_(std::move(plan)) {
  call_next();
  commons_.ticker.tick_within(std::min(quick_tick, commons_.slow_tick()));
}

bool Search::call(Way& way) {
  const Result<> called = net::start_connecting(way.endpoint).and_then([&](Fd socket) {
    net::keep_probing(way.socket = socket.get(), commons_.socket_patience());
    return way.call.emplace(context_, ours_, way).call(std::move(socket), plan_.remote, client_.errand());
  });
  if (!called) note_failure(way, called.error());
  return called.has_value();
}

void Search::call_next() {
  last_start_ = now_;
  while (ways_.size() < plan_.endpoints.size() &&
         !call(ways_.emplace_back(*this, plan_.endpoints[ways_.size()]))) {
  }
}

void Search::note_failure(Way& way, Error cause) {
  if (cause.code == Errc::system || cause.code == Errc::no_memory) {
    context_.owner.on_call_missed(cause);
    // A connection that has worked is not given up for want of a descriptor.
    if (plan_.longest_absence) cause.code = Errc::try_again;
  }
  way.failure = std::move(cause);
  way.call.reset();
  way.next_call = now_ + way.pause;
  way.pause = std::min(2 * way.pause + quick_tick, longest_pause);
  if (proved_ == &way) proved_ = nullptr;
}

bool Search::is_answering(const Way& way) const noexcept {
  return way.call && net::far_end_of(way.socket) && !net::is_silent(way.socket, commons_.socket_patience());
}

void Search::on_tick(Duration elapsed) {
  now_ += elapsed;
  const bool is_answered = std::ranges::any_of(ways_, [&](const Way& way) { return is_answering(way); });
  const bool is_absent = ways_.front().is_wrong() && !is_answering(ways_.front());
  absence_ = is_absent ? absence_ + elapsed : Duration::zero();
  if (!is_answered || (is_absent && proved_ == nullptr)) silence_ += elapsed;
  if (is_hopeless()) return client_.on_not_found(explanation());

  if (proved_ == nullptr) {
    for (Way& way : ways_) {
      const bool may_recover = !way.is_wrong() || (plan_.longest_absence && &way == &ways_.front());
      if (!way.call && may_recover && now_ >= way.next_call) call(way);
    }
    if (!is_answered || now_ - last_start_ >= head_start_once_taken) call_next();
  }
  commons_.ticker.tick_within(is_answered && now_ > head_start_once_taken
                                  ? commons_.slow_tick()
                                  : std::min(quick_tick, commons_.slow_tick()));
}

bool Search::is_hopeless() const noexcept {
  if (silence_ >= plan_.patience) return true;
  if (proved_ != nullptr || !ways_.front().is_wrong()) return false;
  if (plan_.longest_absence) return absence_ > *plan_.longest_absence;
  // The best address has given a clear answer, so the others get only a few calls each.
  return ways_.size() == plan_.endpoints.size() && std::ranges::all_of(ways_, [](const Way& way) {
           return way.is_wrong() || (way.pause == longest_pause && !way.call);
         });
}

Error Search::explanation() const {
  Error all{Errc::unreachable, ""};
  for (const Way& way : ways_) {
    if (way.is_wrong() && way.failure->code == Errc::denied) all.code = Errc::denied;
    all.message += fmt::format("{}{}: {}", all.message.empty() ? "" : "; ", describe(way.endpoint),
                               way.failure ? way.failure->message : "no answer");
  }
  if (plan_.longest_absence) {
    all.message = fmt::format("{} ({})",
                              ways_.front().is_wrong() ? "its connection broke, and it takes no new one"
                                                       : "its host no longer answers",
                              all.message);
  }
  return all;
}

// Only this call gets our proof, so the peer never has to choose between two.
void Search::Way::on_proved() {
  search.proved_ = this;
  pause = {};
  failure.reset();
  for (Way& other : search.ways_) {
    if (&other != this) other.call.reset();
  }
}

void Search::Way::on_greeted(Greeter::Greeted greeted) {
  const net::Endpoint where = endpoint;
  search.client_.on_found(std::move(greeted), where);
}

void Search::Way::on_turned_down(EngineId /*dialled*/, Error cause) {
  search.client_.on_not_found(std::move(cause));
}

void Search::Way::on_greeting_failed(EngineId /*dialled*/, Error cause) {
  search.note_failure(*this, std::move(cause));
  if (is_wrong()) search.call_next();
  search.commons_.ticker.tick_within(quick_tick);
}

}  // namespace weft::link::tcp
