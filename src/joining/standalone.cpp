#include "joining/standalone.hpp"

#include <fmt/core.h>

#include "fabric/proxy/errands.hpp"
#include "joining/joining.hpp"

namespace weft::joining {
namespace {

using fabric::Engine;
using fabric::Url;

// A server cannot know how many will call, and must not give each the whole eager budget.
constexpr std::size_t expected_strangers = 64;

Result<> check_for_rdma(const Engine& engine, const Url& door) {
  if (!door.insists_on_rdma || engine.address().for_link("verbs")) return {};
  const char* otherwise = fabric::proxy_of(engine.links()).empty() ? "WEFT_LINKS leaves out verbs"
                                                                   : "the proxy has none for this process";
  const auto missing = std::ranges::find_if(
      engine.missing_links(), [](const Error& why) { return why.message.starts_with("verbs"); });
  return fail(
      Errc::invalid,
      fmt::format("{} needs an RDMA device ({}). With tcp:// one is used where there is one", door.text(),
                  missing != engine.missing_links().end() ? missing->message : otherwise));
}

// An engine goes without a link that cannot be made. But the door is the TCP link's, and with no link at all,
// an engine that lacked a descriptor for a moment would stay useless for good.
Result<> check_for_shortage(const Engine& engine, bool has_door) {
  for (const Error& why : engine.missing_links()) {
    const bool is_needed = engine.links().size() == 1 || (has_door && why.message.starts_with("tcp"));
    if (is_needed && (why.code == Errc::system || why.code == Errc::no_memory)) return Failure(why);
  }
  return {};
}

}  // namespace

Result<Standalone> make_standalone(const Settings& settings, std::optional<std::string_view> door) {
  Result<UserKey> key = load_user_key(settings.key_file);
  if (!key) return Failure(key.error());
  fabric::EngineOptions options{.key = key->key,
                                .links = fabric::links_to_strangers(settings),
                                .expected_peers = expected_strangers,
                                .eager_budget = settings.eager_budget,
                                .longest_shortage = settings.host_timeout,
                                .log = {settings.log}};
  Standalone made{.key = std::move(*key)};
  // The door is opened first, and asks for the address only once the engine turns.
  const auto behind_door = std::make_shared<const Engine*>();
  if (door) {
    const auto address = [behind_door] { return (*behind_door)->address().bytes(); };
    const Result<Url> opened = Url::parse(*door).and_then([&](const Url& url) {
      const std::string proxy = fabric::proxy_for(settings);
      if (proxy.empty()) return fabric::open_door(url, options.links, address, settings.host_timeout);
      return fabric::proxy::open_door(proxy, fabric::proxy::Wishes::of(settings, false), url, options.links,
                                      address);
    });
    if (!opened) return Failure(opened.error());
    made.door = *opened;
  }
  return make_engine(options, settings).and_then([&](std::unique_ptr<Engine> engine) {
    made.engine = std::move(engine);
    *behind_door = made.engine.get();
    return check_for_shortage(*made.engine, door.has_value())
        .and_then([&] { return check_for_rdma(*made.engine, made.door); })
        .map([&] { return std::move(made); });
  });
}

fabric::PeerId add_proxy_as_peer(Engine& engine) {
  if (fabric::proxy_of(engine.links()).empty()) return fabric::no_peer;
  fabric::Address address(make_random<link::EngineId>());
  address.add("proxy", engine.links().back()->address());
  return engine.add_peer(address);
}

void Dial::start(Engine& engine, std::string_view door, const UserKey& key, Duration limit) {
  done.store(false, std::memory_order_relaxed);
  const Result<Url> url = Url::parse(door);
  if (!url) return finish(engine, Failure(url.error()));
  const auto on_answer = [this, &engine](Result<fabric::Address> answer) {
    finish(engine, std::move(answer));
  };
  const std::string proxy = fabric::proxy_of(engine.links());
  knock_ = proxy.empty() ? fabric::Knock::start(engine.poller(), *url, key, limit, on_answer)
                         : fabric::proxy::knock(proxy, engine.poller(), *url, key, limit, on_answer);
}

void Dial::cancel(Engine& engine) {
  if (is_done()) return;
  knock_.reset();
  finish(engine, fail(Errc::cancelled, "the call was taken back"));
}

void Dial::finish(Engine& engine, Result<fabric::Address> answer) {
  answer_ = std::move(answer);
  met_silence_ = !answer_ && answer_.error().code == Errc::try_again;
  if (met_silence_) answer_.error().code = Errc::unreachable;
  engine.complete(*this, answer_ ? Errc::ok : answer_.error().code);
}

}  // namespace weft::joining
