#include "dat/station.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "base/text.hpp"
#include "dat/receive_queue.hpp"
#include "dat/request_queue.hpp"
#include "dat/switchboard.hpp"

namespace weft::dat {
namespace {

Result<Settings> read_settings_with_dapl_mtu() {
  const std::string_view mtu = look_up(environ, "DAPL_IB_MTU");
  Result<Settings> settings = read_settings(environ);
  if (!settings || mtu.empty() || !look_up(environ, "WEFT_MTU").empty()) return settings;

  const auto setting = std::ranges::find(all_settings(), "WEFT_MTU", &Setting::name);
  if (const Result<> parsed = setting->parse(mtu, *settings); !parsed)
    return fail(Errc::invalid, fmt::format("DAPL_IB_MTU={}: {}", mtu, parsed.error().message));
  return settings;
}

// A forked child lacks the helper thread of its parent's station, so the process counts too.
std::string circumstances() {
  std::string text = std::to_string(::getpid());
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    if (entry.starts_with("WEFT_") || entry.starts_with("DAPL_IB_MTU=")) (text += '\0') += entry;
  }
  return text;
}

}  // namespace

Result<std::shared_ptr<Station>> Station::open() {
  static std::mutex mutex;
  static auto& stations = *new std::map<std::string, std::weak_ptr<Station>>;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Station>& known = stations[circumstances()];
  if (std::shared_ptr<Station> station = known.lock(); station && !station->is_cut_off) return station;

  Result<Settings> settings = read_settings_with_dapl_mtu();
  if (!settings) return Failure(settings.error());
  Result<joining::Standalone> standalone = joining::make_standalone(*settings);
  if (!standalone) return Failure(standalone.error());
  std::shared_ptr<Station> station(new Station(std::move(*settings), std::move(*standalone)));
  return station->alarm_->open().and_then([&] { return station->engine.start_helper(); }).map([&] {
    known = station;
    return station;
  });
}

Station::Station(Settings its_settings, joining::Standalone standalone)
    : settings(std::move(its_settings)),
      log{settings.log},
      key(std::move(standalone.key)),
      engine(*standalone.engine),
      proxy(fabric::proxy_of(engine.links())),
      last_context_(last_fixed_context),
      owned_engine_(std::move(standalone.engine)) {
  alarm_.emplace(engine.poller(), [this] { alarm_rang_at_ = real_clock().now(); });
  switchboard = std::make_unique<Switchboard>(*this);
}

Station::~Station() {
  {
    Entry entry = engine.enter();
    switchboard->close();
    // Completed sends may still be on their way. Only a peer that is stopped or cut off takes long over them.
    const auto limit = std::chrono::duration_cast<std::chrono::microseconds>(settings.host_timeout);
    wait(entry, [&] { return engine.try_close(); }, std::min<std::int64_t>(limit.count(), INT32_MAX));
  }
  engine.stop_helper();
  alarm_.reset();
  owned_engine_.reset();  // Its last callbacks still find the rest of the station.
}

bool Station::wait(Entry& entry, fabric::Condition done, DAT_TIMEOUT timeout) {
  if (timeout == DAT_TIMEOUT_INFINITE) {
    engine.wait(entry, done);
    return true;
  }
  if (timeout == 0) return done() || (engine.progress(entry) && done());

  // The alarm is set anew only for an earlier time, so a run of short waits makes no system call.
  const Instant deadline = deadline_after(timeout);
  engine.wait(entry, [&] {
    if (done() || alarm_rang_at_ >= deadline) return true;
    alarm_->ring_by(deadline);
    return false;
  });
  return done();
}

Instant deadline_after(DAT_TIMEOUT timeout) noexcept {
  return timeout == DAT_TIMEOUT_INFINITE ? Instant::max()
                                         : real_clock().now() + std::chrono::microseconds(timeout);
}

}  // namespace weft::dat
