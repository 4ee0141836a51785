// An endpoint's life, its peers and its regions.

#include "api/endpoint.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include "joining/joining.hpp"
#include "joining/standalone.hpp"

using weft::Errc;
using weft::exported::guarded;
using weft::exported::report;
using weft::fabric::Engine;
using weft::fabric::Entry;
using weft::fabric::PeerId;

namespace weft::api {
namespace {

// Rank r becomes peer r.
Result<> join(weft_endpoint& endpoint, const Settings& settings) {
  static std::atomic<bool> has_joined;
  if (has_joined.exchange(true)) return fail(Errc::invalid, "a process can join its job only once");
  auto job = bootstrap::join(environ);
  if (!job) return Failure(job.error());
  endpoint.job = std::move(*job);
  endpoint.place = endpoint.job->place();
  return joining::make_engine(joining::options_for(endpoint.place, settings), settings)
      .and_then([&](std::unique_ptr<Engine> engine) {
        endpoint.owned_engine = std::move(engine);
        return joining::meet(*endpoint.job, endpoint.engine(), "Weft's own API");
      })
      .map([](const std::vector<Blob>& /*greetings*/) {});
}

// The endpoint itself becomes peer 0.
Result<> listen(weft_endpoint& endpoint, const Settings& settings, const char* url) {
  const auto door = url != nullptr ? std::optional<std::string_view>(url) : std::nullopt;
  return joining::make_standalone(settings, door).map([&](joining::Standalone made) {
    endpoint.owned_engine = std::move(made.engine);
    endpoint.user_key = std::move(made.key);
    endpoint.address = door ? made.door.text() : "";
    endpoint.engine().add_peer(endpoint.engine().address());
    endpoint.proxy = joining::add_proxy_as_peer(endpoint.engine());
  });
}

int open(weft_endpoint** opened, FunctionRef<Result<>(weft_endpoint&, const Settings&)> set_up) noexcept {
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { ++weft_endpoint::forks; });
  return guarded([&] {
    auto endpoint = std::make_unique<weft_endpoint>();
    const Result<> ready =
        read_settings(environ)
            .and_then([&](const Settings& settings) { return set_up(*endpoint, settings); })
            .and_then([&] { return endpoint->engine().start_helper(); });
    if (!ready) return report(ready.error());
    *opened = endpoint.release();
    return 0;
  });
}

void discard_notices(Engine& engine, fabric::RegionKey key) {
  while (auto* notice = engine.claim({static_cast<std::uint64_t>(key), 0, UINT64_MAX, fabric::any_source})) {
    fabric::Receive receive{};
    engine.post_claimed(*notice, receive);  // Being empty, it is done at once.
  }
}

}  // namespace
}  // namespace weft::api

std::string weft_endpoint::name_of(PeerId peer) const {
  if (const auto called = addresses_called.find(peer); called != addresses_called.end())
    return called->second;
  return fmt::format("{} {}", is_in_job() ? "rank" : "peer", static_cast<std::uint32_t>(peer));
}

std::string weft_endpoint::explain_end_of(PeerId peer) const {
  const weft::Error cause = engine().failure_of(peer);
  if (is_closed && cause.code != Errc::peer_failed) return "this endpoint has been closed";
  if (peer == proxy && peer != weft::fabric::no_peer) return cause.message;
  const char* fate = cause.code == Errc::unreachable   ? "cannot be reached"
                     : cause.code == Errc::peer_closed ? "has left"
                                                       : "has failed";
  return fmt::format("{} {}: {}", name_of(peer), fate, cause.message);
}

int weft_join(weft_endpoint** endpoint) {
  return weft::api::open(endpoint, [](weft_endpoint& fresh, const weft::Settings& settings) {
    return weft::api::join(fresh, settings);
  });
}

int weft_listen(const char* address, weft_endpoint** endpoint) {
  return weft::api::open(endpoint, [&](weft_endpoint& fresh, const weft::Settings& settings) {
    return weft::api::listen(fresh, settings, address);
  });
}

void weft_close(weft_endpoint* endpoint) {
  if (endpoint->is_inherited()) return;
  {
    Entry entry = endpoint->engine().enter();
    endpoint->is_closed = true;
    endpoint->engine().close(entry);
    endpoint->has_progress = false;
  }
  endpoint->engine().stop_helper();
  if (endpoint->is_in_job()) endpoint->job->leave();
  endpoint->leave([](Entry& /*entry*/) {});
}

uint32_t weft_rank(const weft_endpoint* endpoint) { return endpoint->place.rank; }
uint32_t weft_size(const weft_endpoint* endpoint) { return endpoint->place.size; }
const char* weft_address(const weft_endpoint* endpoint) { return endpoint->address.c_str(); }

const char* weft_link_to(weft_endpoint* endpoint, uint32_t peer, size_t* length) {
  Engine& engine = endpoint->engine();
  const Entry entry = engine.enter();
  const std::string_view name = engine.knows(PeerId{peer}) ? engine.link_to(PeerId{peer}) : "";
  *length = name.size();
  return name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): its length goes with it.
}

int weft_connect(weft_endpoint* endpoint, const char* address, uint32_t* peer) {
  if (endpoint->is_in_job())
    return report(Errc::invalid, "a job's endpoint reaches only its ranks: connect from one made by open()");
  return guarded([&] {
    Engine& engine = endpoint->engine();
    Entry entry = engine.enter();
    weft::joining::Dial dial;
    dial.start(engine, address, endpoint->user_key);
    engine.wait(entry, dial);
    if (!dial.answer()) return report(dial.answer().error());
    const PeerId listener = engine.add_peer(*dial.answer());
    endpoint->addresses_called[listener] = address;
    const auto has_ended = [&] { return engine.ended_among(listener) == listener; };
    engine.wake(listener);
    engine.wait(entry, [&] { return has_ended() || !engine.link_to(listener).empty(); });
    if (has_ended()) return report(engine.failure_of(listener).code, endpoint->explain_end_of(listener));
    *peer = static_cast<std::uint32_t>(listener);
    return 0;
  });
}

int weft_forget(weft_endpoint* endpoint, uint32_t peer) {
  if (endpoint->is_in_job() || peer == 0)
    return report(Errc::invalid, "an endpoint cannot forget itself, or a rank of its job");
  return guarded([&] {
    const Entry entry = endpoint->engine().enter();
    if (!endpoint->engine().knows(PeerId{peer}))
      return report(Errc::invalid, "this endpoint has no such peer");
    if (PeerId{peer} == endpoint->proxy) return report(Errc::invalid, "an endpoint cannot forget its proxy");
    endpoint->addresses_called.erase(PeerId{peer});
    std::erase(endpoint->fences, PeerId{peer});
    endpoint->engine().forget(PeerId{peer});
    return 0;
  });
}

int weft_fence(weft_endpoint* endpoint, uint32_t peer) {
  return guarded([&] {
    const Entry entry = endpoint->engine().enter();
    if (!endpoint->engine().knows(PeerId{peer}))
      return report(Errc::invalid, "this endpoint has no such peer");
    if (std::ranges::count(endpoint->fences, PeerId{peer}) == 0) endpoint->fences.push_back(PeerId{peer});
    return 0;
  });
}

int weft_expose(weft_endpoint* endpoint, const void* memory, size_t length, int is_writable, weft_key* key) {
  if (memory == nullptr && length != 0) return report(Errc::invalid, "the memory is null");
  return guarded([&] {
    const Entry entry = endpoint->engine().enter();
    const auto region = endpoint->engine().expose(
        {static_cast<std::byte*>(const_cast<void*>(memory)), length}, {.is_writable = is_writable != 0});
    if (!region) return report(region.error());
    *key = weft::api::key_of(*region);
    ++endpoint->users;
    return 0;
  });
}

void weft_withdraw(weft_endpoint* endpoint, const weft_key* key) {
  endpoint->leave([&](Entry& /*entry*/) {
    endpoint->engine().withdraw(weft::api::region_of(*key).key);
    weft::api::discard_notices(endpoint->engine(), weft::api::region_of(*key).key);
  });
}
