#include "ofi/station.hpp"

#include <unistd.h>

#include <map>

#include "joining/standalone.hpp"

namespace weft::ofi {
namespace {

using fabric::Arrival;

struct Census {
  std::mutex mutex;
  std::map<Station*, pid_t> stations;
  std::atomic<pid_t> last_starter;
};

// Never destroyed, since libfabric's last call comes after this library's destructors.
Census& census() {
  static Census& only = *new Census;
  return only;
}

}  // namespace

/// An operation of the station's own, with its data. It goes when it is done.
template <class Base>
struct Station::Chore : Base {
  Chore() : Base{} {
    this->is_prompt = true;
    this->on_done = [](fabric::Operation& operation) {
      const std::unique_ptr<Chore> chore(static_cast<Chore*>(&operation));
      if (chore->then) chore->then(*chore);
    };
  }

  Blob body;
  std::function<void(Chore&)> then;
};

Result<> Station::start() {
  const Result<Settings> settings = read_settings(environ);
  if (!settings) return Failure(settings.error());
  Result<joining::Standalone> made = joining::make_standalone(*settings);
  if (!made) return Failure(made.error());
  engine_ = std::move(made->engine);
  key_ = std::move(made->key);
  patience_ = settings->host_timeout;
  proxy_ = fabric::proxy_of(engine_->links());
  proxy_as_peer_ = joining::add_proxy_as_peer(*engine_);
  engine_->appoint(*this);
  alarm_.emplace(engine_->poller(), [this] { soon([this] { on_time(); }); });
  return alarm_->open().and_then([&] { return engine_->start_helper(); }).map([&] {
    const std::lock_guard lock(census().mutex);
    census().stations[this] = census().last_starter = ::getpid();
  });
}

void Station::close() noexcept {
  Entry entry = engine_->enter();
  wait(entry, patience_, [&] { return owed == 0; });
  wait(entry, patience_, [&] { return engine_->try_close(); });
}

void Station::stop() noexcept {
  if (!engine_) return;
  {
    const std::lock_guard lock(census().mutex);
    census().stations.erase(this);
  }
  close();
  engine_->stop_helper();
  is_closed_ = true;
}

Station::~Station() {
  alarm_.reset();
  engine_.reset();
}

void Station::close_all() noexcept {
  // In a forked child the stations are the parent's, and the mutex may be held by a thread that it lacks.
  if (census().last_starter != ::getpid()) return;
  const std::lock_guard lock(census().mutex);
  for (const auto& [station, owner] : census().stations) {
    if (owner != ::getpid()) continue;
    station->close();
    station->engine_->stop_helper();
  }
}

PeerId Station::add_peer(const fabric::Address& address) {
  // To forget a peer is to drop its messages, which the program may still receive.
  if (!ended_.empty() && claims == 0 && engine_->statistics().waiting_messages == 0) {
    for (const PeerId peer : std::exchange(ended_, {})) engine_->forget(peer);
    soon([this] { on_forgetting(); });
  }
  return engine_->add_peer(address);
}

void Station::mail(PeerId to, Subject subject, std::uint32_t addressee, Blob body) {
  send(to, {letter_context, static_cast<std::uint64_t>(subject) << 32 | addressee, 0}, std::move(body));
}

void Station::send(PeerId to, const fabric::Envelope& envelope, Blob body) {
  if (engine_->try_send(to, envelope, {body.data(), body.size()}, fabric::Delivery::may_gather)) return;
  auto* chore = new Chore<fabric::Send>;
  chore->body = std::move(body);
  chore->then = [this](auto& /*chore*/) { --owed; };
  chore->envelope = envelope;
  chore->data = {chore->body.data(), chore->body.size()};
  chore->peer = to;
  ++owed;
  engine_->post(*chore);
}

void Station::discard(Arrival& message) { engine_->post_claimed(message, *new Chore<fabric::Receive>); }

void Station::discard_all_in(std::uint32_t mailbox) {
  for (const Lane lane : {Lane::untagged, Lane::tagged, Lane::long_data}) {
    const fabric::Pattern any{context_of(mailbox, lane), 0, UINT64_MAX, fabric::any_source, UINT32_MAX};
    while (Arrival* message = engine_->claim(any)) discard(*message);
  }
}

void Station::soon(std::function<void()> work) {
  if (is_closed_) return;
  auto* chore = new Chore<fabric::Operation>;
  chore->then = [this, work = std::move(work)](auto& /*chore*/) {
    if (!is_closed_) work();
  };
  engine_->complete(*chore, Errc::ok);
}

bool Station::wait(Entry& entry, Duration limit, fabric::Condition done) {
  if (limit < Duration::zero()) {
    engine_->wait(entry, done);
    return true;
  }
  if (!done()) engine_->progress(entry);  // Even if there is no time at all.
  const Instant deadline = later(real_clock().now(), limit);
  bool is_done = false;
  engine_->wait(entry, [&] {
    is_done = done();
    if (is_done || real_clock().now() >= deadline) return true;
    wake_by(deadline);
    return false;
  });
  return is_done;
}

void Station::prepare_for_sleep(Entry& entry) {
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds; ++round) {
    engine_->arm();
    if (!engine_->progress_fully(entry)) return;
  }
}

void Station::on_end(PeerId peer, bool /*is_failure*/) {
  soon([this, peer] {
    if (peer == proxy_as_peer_) return on_cut_off(engine_->failure_of(peer));
    on_peer_end(peer);
    ended_.push_back(peer);
  });
}

void Station::on_message() noexcept {
  soon([this] { take_letter(); });
}

void Station::take_letter() {
  constexpr std::size_t longest_letter = 64 * kib;
  Arrival* message = engine_->claim({letter_context, 0, UINT64_MAX, fabric::any_source});
  if (message == nullptr) return;
  auto letter = std::make_unique<Chore<fabric::Receive>>();
  letter->body.resize(std::min(message->size, longest_letter));
  letter->data = {letter->body.data(), letter->body.size()};
  letter->then = [this](Chore<fabric::Receive>& taken) {
    const std::uint64_t tag = taken.message.envelope.tag;
    if (taken.outcome == Errc::ok && !is_closed_)
      on_letter(taken.message.peer, static_cast<Subject>(tag >> 32), static_cast<std::uint32_t>(tag),
                taken.body);
  };
  // One that is here whole is read at once, so that it keeps its place among the completions.
  const auto on_done = std::exchange(letter->on_done, nullptr);
  engine_->post_claimed(*message, *letter);
  if (letter->is_done()) {
    letter->then(*letter);
  } else {
    letter.release()->on_done = on_done;
  }
}

}  // namespace weft::ofi
