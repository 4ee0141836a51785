#include "dat/finder.hpp"

namespace weft::dat {
namespace {

using namespace std::chrono_literals;

// Programs, dtest among them, tell a client of their service point just before they create it.
constexpr Duration patience_with_refusals = 2s;
constexpr Duration first_pause = 1ms;
constexpr Duration longest_pause = 200ms;

}  // namespace

// It owns itself, since its completion may come after the finder has gone.
struct Finder::Attempt {
  void on_done() {
    const std::unique_ptr<Attempt> self(this);
    if (finder != nullptr) finder->on_answer(dial);
  }

  Finder* finder = nullptr;
  Reporting<joining::Dial, Attempt> dial;
};

Finder::Finder(Station& station, Client& client, const net::Endpoint& host, DAT_CONN_QUAL qualifier,
               DAT_TIMEOUT timeout)
    : station_(station),
      client_(client),
      door_("tcp://" + net::describe({host.ip, host.version, port_of(qualifier)})),
      start_(real_clock().now()),
      deadline_(deadline_after(timeout)),
      pause_(first_pause),
      alarm_(station.engine.poller(), [this] { on_alarm(); }) {
  if (const Result<> opened = alarm_.open(); !opened) {
    station.log.warning("an endpoint cannot connect: " + opened.error().message);
    refuse(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
  }
  alarm_.ring_by(deadline_);
  dial();
}

Finder::~Finder() {
  if (attempt_ == nullptr) return;
  attempt_->finder = nullptr;
  attempt_->dial.cancel(station_.engine);
}

void Finder::dial() {
  next_attempt_ = Instant::max();
  attempt_ = new Attempt;
  attempt_->finder = this;
  attempt_->dial.report_to<&Attempt::on_done>(*attempt_);
  attempt_->dial.start(station_.engine, door_, station_.key, station_.settings.host_timeout);
}

void Finder::on_alarm() {
  const Instant now = real_clock().now();
  if (now >= deadline_) return client_.on_given_up(DAT_CONNECTION_EVENT_TIMED_OUT);
  if (now >= next_attempt_) dial();
  alarm_.ring_by(std::min(deadline_, next_attempt_));
}

void Finder::on_answer(const joining::Dial& dial) {
  attempt_ = nullptr;
  if (dial.answer()) return client_.on_found(*dial.answer());

  const Instant now = real_clock().now();
  const bool is_denied = dial.outcome == Errc::denied;
  const bool is_silent = dial.met_silence();
  if (!is_denied && now - start_ < (is_silent ? station_.settings.host_timeout : patience_with_refusals)) {
    next_attempt_ = now + pause_;
    pause_ = std::min(2 * pause_, longest_pause);
    alarm_.ring_by(next_attempt_);
    return;
  }
  // An event has no room for a cause. That nobody listens is the usual one, and may be no fault.
  station_.log.write(is_denied || is_silent ? LogLevel::warning : LogLevel::info,
                     dial.answer().error().message);
  client_.on_given_up(is_silent ? DAT_CONNECTION_EVENT_UNREACHABLE : DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

}  // namespace weft::dat
