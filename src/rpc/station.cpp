#include "rpc/station.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/reserve.hpp"

namespace weft::rpc {
namespace {

using namespace std::chrono_literals;
using fabric::PeerId;

// Silence is counted in ticks, so that the time that this process spends stopped is not held against a peer.
constexpr int ticks_per_liveness = 5;
constexpr Duration longest_goodbye = 1s;

fabric::Envelope envelope_of(Head head) noexcept {
  return {letters_context, std::bit_cast<std::uint64_t>(head), fabric::stamped_source};
}

}  // namespace

thread_local bool Station::is_in_callback = false;

Result<StationOptions> StationOptions::from(const weft_rpc_options& given) {
  if (given.size < sizeof given) return fail(Errc::invalid, "the size of the options is not set");
  if (given.threads == 0 || given.threads > 1024)
    return fail(Errc::invalid, "threads must be from 1 to 1024");
  if (given.queue_limit == 0) return fail(Errc::invalid, "queue_limit must not be 0");
  if (given.largest_message > 1024 * mib) return fail(Errc::invalid, "largest_message must not exceed 1 GiB");
  if (Duration(given.liveness) < 10ms) return fail(Errc::invalid, "liveness must be at least 10 ms");
  return read_settings(environ).map([&](Settings settings) {
    if (given.key_file != nullptr && *given.key_file != '\0') settings.key_file = given.key_file;
    return StationOptions{std::move(settings), Duration(given.liveness), given.queue_limit,
                          given.threads,       given.largest_message,    given.spins != 0};
  });
}

/// An operation that did not finish at once, and keeps its contact until its callback has run.
template <class Base>
struct Station::Errand : Base {
  void finish_later(Station& owner, Contact& with, void (*how)(Errand&)) noexcept {
    finish = how;
    station = &owner;
    contact = &with;
    ++with.operations;
    this->on_done = [](fabric::Operation& operation) {
      auto& self = static_cast<Errand&>(operation);
      const Entry entry = self.station->enter();
      self.station->release(*self.contact);
      self.finish(self);
    };
  }

  void (*finish)(Errand&) = nullptr;
  Station* station = nullptr;
  Contact* contact = nullptr;
  Blob letter;
};

Station::Station(joining::Standalone own, StationOptions options)
    : Referee(letters_context),
      options_(std::move(options)),
      own_(std::move(own)),
      alarm_(engine().poller(), [this] {
        has_alarm_rung_ = true;
        ask_for_round();
      }) {
  round_.station = this;
  round_.on_done = [](fabric::Operation& round) { static_cast<Round&>(round).station->make_round(); };
  engine().appoint(*this);
}

Station::~Station() { is_closed_ = true; }

Result<> Station::open() {
  if (Result<> opened = alarm_.open(); !opened) return opened;
  wake_by(next_tick_ = later(now(), options_.liveness / ticks_per_liveness));
  return engine().start_helper();
}

void Station::close(Entry& entry) {
  entry.outside([&] { engine().stop_helper(); });
  options_.spins = true;
  wake();
  wait_until(entry, now() + longest_goodbye, [&] { return engine().try_close(); });
  for (const auto& contact : contacts_) {
    if (contact) engine().declare_dead(contact->peer, "we have closed");
  }
  std::ignore = engine().try_close();
  wait(entry, [&] { return !is_round_due_ && ended_.empty(); });
  is_closed_ = true;
}

Contact& Station::adopt(std::unique_ptr<Contact> contact) {
  const auto index = static_cast<std::size_t>(contact->peer);
  if (index >= contacts_.size()) contacts_.resize(index + 1);
  return *(contacts_[index] = std::move(contact));
}

Contact* Station::contact_of(PeerId peer) const noexcept {
  const auto index = static_cast<std::size_t>(peer);
  return index < contacts_.size() ? contacts_[index].get() : nullptr;
}

void Station::send(Contact& to, Head head, Blob& letter) {
  const auto data = fabric::Buffer::of(letter.data(), letter.size());
  if (engine().try_send(to.peer, envelope_of(head), data, fabric::Delivery::may_gather)) return;

  using Sending = Errand<fabric::Send>;
  const auto finish = [](Sending& sent) { --std::unique_ptr<Sending>(&sent)->station->letters_going_; };
  auto* sending = new Sending{};
  sending->letter = std::move(letter);
  sending->envelope = envelope_of(head);
  sending->data = data;
  sending->peer = to.peer;
  sending->finish_later(*this, to, finish);
  ++letters_going_;
  engine().post(*sending);
}

void Station::send(Contact& to, Head head, std::initializer_list<Bytes> parts) {
  compose(note_, parts);
  send(to, head, note_);
}

Errc Station::transfer(Entry& entry, Contact& with, FunctionRef<void(fabric::Access&)> describe) {
  using Transfer = Errand<fabric::Access>;
  const auto finish = [](Transfer& over) { over.contact = nullptr; };
  Transfer access{};
  describe(access);
  access.peer = with.peer;
  access.finish_later(*this, with, finish);
  engine().post(access);
  wait(entry, [&] { return access.contact == nullptr; });
  return access.outcome;
}

void Station::release(Contact& contact) noexcept {
  if (--contact.operations == 0 && !ended_.empty()) ask_for_round();
  wake();
}

// A thread that does not spin leaves the engine to the helper.
void Station::wait(Entry& entry, fabric::Condition done) {
  engine().flush();
  while (!options_.spins && !is_in_callback && !done()) {
    const std::uint32_t seen = news_.load(std::memory_order_relaxed);
    has_sleepers_ = true;
    entry.outside([&] { futex_wait(news_, seen, forever); });
  }
  engine().wait(entry, done);
}

void Station::wait_until(Entry& entry, Instant deadline, fabric::Condition done) {
  wait(entry, [&] {
    if (done() || now() >= deadline) return true;
    wake_by(deadline);
    return false;
  });
}

void Station::wake() noexcept {
  engine().announce();
  if (!std::exchange(has_sleepers_, false)) return;
  news_.fetch_add(1, std::memory_order_relaxed);
  futex_wake_all(news_);
}

void Station::on_end(PeerId peer, bool /*is_failure*/) {
  if (is_closed_) return;
  ended_.push_back(peer);
  ask_for_round();
}

void Station::ask_for_round() noexcept {
  if (!is_closed_ && !std::exchange(is_round_due_, true)) engine().complete(round_, Errc::ok);
}

void Station::make_round() {
  const Entry entry = enter();
  is_round_due_ = false;
  while (fabric::Arrival* arrival = engine().claim({letters_context, 0, UINT64_MAX, fabric::any_source}))
    take_in(*arrival);
  if (std::exchange(has_alarm_rung_, false)) {
    if (now() >= next_tick_) check_on_contacts();
    wake_by(next_tick_);
    on_time(now());
  }
  if (!ended_.empty()) part_from_ended();
  wake();
}

void Station::take_in(fabric::Arrival& arrival) {
  using Receiving = Errand<fabric::Receive>;
  Contact* from = contact_of(arrival.peer);
  if (from == nullptr) {
    if (std::unique_ptr<Contact> stranger = on_stranger(arrival.peer)) from = &adopt(std::move(stranger));
  }
  if (from != nullptr) from->silent_ticks = 0;
  bool is_wanted = from != nullptr && admits(*from, std::bit_cast<Head>(arrival.envelope.tag), arrival.size);
  try {
    if (is_wanted && reserve::is_low()) throw std::bad_alloc();
    if (is_wanted && !next_receive_) next_receive_ = std::make_unique<Receiving>();
    if (is_wanted) next_receive_->letter.resize(arrival.size);
  } catch (const std::bad_alloc&) {
    is_wanted = false;
    constexpr const char* cause = "there is no memory left for its messages";
    Log{options_.settings.log}.warning(fmt::format("giving up a connection: {}", cause));
    engine().declare_dead(arrival.peer, cause);
  }
  if (!is_wanted) {
    // Even an empty receive has to wait for the last piece of a letter that is pouring in.
    auto bin = std::make_unique<fabric::Receive>();
    bin->on_done = [](fabric::Operation& full) { delete static_cast<fabric::Receive*>(&full); };
    return engine().post_claimed(arrival, *bin.release());
  }

  Blob& letter = next_receive_->letter;
  next_receive_->data = fabric::Buffer::of(letter.data(), letter.size());
  engine().post_claimed(arrival, *next_receive_);
  if (next_receive_->is_done()) return deliver(*from, *next_receive_, letter);

  const auto finish = [](Receiving& received) {
    const std::unique_ptr<Receiving> owned(&received);
    --received.station->letters_coming_;
    received.station->deliver(*received.contact, received, received.letter);
  };
  ++letters_coming_;
  next_receive_.release()->finish_later(*this, *from, finish);
}

void Station::deliver(Contact& from, const fabric::Receive& receive, Blob& letter) {
  if (receive.outcome != Errc::ok) return;
  const auto head = std::bit_cast<Head>(receive.message.envelope.tag);
  head.kind == Kind::ping ? send(from, {.kind = Kind::pong}) : on_letter(from, head, letter);
}

void Station::check_on_contacts() {
  next_tick_ = later(now(), options_.liveness / ticks_per_liveness);
  for (const auto& contact : contacts_) {
    // The first tick may come right after a letter.
    if (!contact || ++contact->silent_ticks == 1) continue;
    if (contact->silent_ticks <= ticks_per_liveness) {
      send(*contact, {.kind = Kind::ping});
    } else {
      engine().declare_dead(contact->peer,
                            fmt::format("it has not answered for {:g} s",
                                        std::chrono::duration<double>(options_.liveness).count()));
    }
  }
}

void Station::part_from_ended() {
  for (const PeerId peer : std::exchange(ended_, {})) {
    if (Contact* contact = contact_of(peer)) {
      if (contact->operations != 0) {
        ended_.push_back(peer);
        continue;
      }
      on_gone(*contact, engine().failure_of(peer));
      contacts_[static_cast<std::size_t>(peer)].reset();
    }
    engine().forget(peer);
  }
}

}  // namespace weft::rpc
