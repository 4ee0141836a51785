#include "link/verbs/session.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::link::verbs {
namespace {

using namespace std::chrono_literals;

// Before another link is tried instead.
constexpr int most_first_probes = 2;
constexpr int hasty_rounds = 3;
constexpr Duration first_pause = 4ms;
constexpr int pause_doublings = 8;
// A pair that has lasted this long has ended the outage, even if it had nothing to carry.
constexpr Duration good_life = 30s;
constexpr std::size_t most_unheard = 16;
constexpr std::size_t longest_text = 1000;

// An iWARP card's TCP tries for minutes. It gets a few times as long as other cards take to give up, since
// the answer needs the peer's processor too.
Duration time_for_probe(const RdmaSettings& site) noexcept {
  return 4 * (site.retry_count + 1) * 4096ns * (std::int64_t{1} << site.ack_timeout);
}

Failure broken() { return fail(Errc::bad_frame, "the peer broke the protocol of the verbs link"); }

}  // namespace

Session::Session(Commons& commons, EngineId remote, Connection& side, bool we_dialled)
    : commons_(commons), remote_(remote), leads_(!we_dialled), side_(&side) {
  settle_soon();
}

void Session::on_frame(Bytes frame) {
  if (has_ended_) return;
  // Each message waits for a reply, more or less, so a long queue is a flood. An empty entry is refused.
  if (unheard_.size() < most_unheard) unheard_.emplace_back(frame.begin(), frame.end());
  if (unheard_.size() == most_unheard) unheard_.back().clear();
  needs_attention_ = true;
  settle_soon();
}

std::byte* Session::on_body(Bytes /*frame*/, std::size_t /*size*/) {
  side_->drop();
  on_end(broken().value());
  return nullptr;
}

void Session::on_end(Error cause) {
  side_ = nullptr;
  side_end_ = std::move(cause);
  commons_.has_ended_sessions |= has_ended_;
  needs_attention_ = true;
  settle_soon();
}

void Session::on_trouble(Error cause) {
  if (!trouble_) trouble_ = std::move(cause);
  needs_attention_ = true;
  settle_soon();
}

bool Session::settle() {
  if (due_at_) [[unlikely]] {
    needs_attention_ |= real_clock().now() >= *due_at_;
    if (!needs_attention_) commons_.wake_at(*due_at_);
  }
  const bool attends = std::exchange(needs_attention_, false) && !has_ended_;
  if (attends) [[unlikely]]
    attend();
  return (!has_ended_ && connection_ && connection_->settle()) || attends;
}

void Session::attend() {
  if (!std::exchange(has_said_hello_, true)) {
    WireWriter hello;
    encode(commons_.ours, hello.put(Word::hello));
    encode(commons_.adapter->limits, hello);
    say(hello.put(commons_.adapter->directory->place()));
  }
  if (pair_ != nullptr) {
    connection_->catch_up();
    if (!has_ended_) connection_->settle();
  }
  for (const Blob& message : std::exchange(unheard_, {})) {
    if (has_ended_) return;
    if (Result<> heard = hear(message); !heard) give_up(heard.error());
  }
  if (side_end_ && !has_ended_) {
    if (receiver_ == nullptr)
      side_end_ = {Errc::try_again, "the peer hung up while its queue pair was being set up"};
    if (connection_ && connection_->is_closing()) side_end_->code = Errc::peer_closed;
    on_finished(*side_end_);
  }
  while (!has_ended_ && (trouble_ || (due_at_ && real_clock().now() >= *due_at_))) {
    if (trouble_) {
      recover(*std::exchange(trouble_, std::nullopt));
    } else {
      on_due();
    }
  }
  if (due_at_) commons_.wake_at(*due_at_);
}

void Session::on_due() {
  due_at_.reset();
  if (pair_ != nullptr) {
    trouble_ = {Errc::unreachable, "the peer's port does not answer a full packet"};
    return;
  }
  ++round_;
  if (Result<> offered = make_pair().map([&] { describe_pair(Word::offer); }); !offered)
    trouble_ = offered.error();
}

Result<> Session::hear(Bytes message) {
  WireReader in(message);
  const auto word = in.get<Word>();
  if (word == Word::verdict) {
    const auto code = in.get<Errc>();
    const bool may_redial = code == Errc::try_again && receiver_ == nullptr;
    const Error cause{may_redial             ? code
                      : receiver_ != nullptr ? Errc::peer_failed
                                             : Errc::unreachable,
                      in.get_text()};
    if (cause.code == Errc::unreachable) commons_.note_fallback(cause);
    on_finished(cause);
    return {};
  }
  if (!connection_) return word == Word::hello ? hear_hello(in) : broken();
  if (word == (leads_ ? Word::answer : Word::offer)) return hear_pair(word, in);
  if (word != Word::trouble || !leads_) return broken();
  if (in.get<std::uint32_t>() == round_ && pair_ != nullptr && !trouble_)
    trouble_ = {Errc::unreachable, in.get_text()};
  return {};
}

Result<> Session::hear_hello(WireReader& in) {
  const Result<Capabilities> capabilities = decode_capabilities(in);
  const Result<Limits> limits = decode_limits(in);
  const auto directory = in.get<Directory::Place>();
  if (!capabilities || !limits || !in.ok()) return broken();
  Adapter& adapter = *commons_.adapter;
  const VerbsConnection::Terms terms{link::negotiate(commons_.ours, *capabilities),
                                     negotiate(adapter.limits, *limits), directory};
  const Capabilities& can = terms.capabilities;
  if (can.max_frame + sizeof(Header) + sizeof(BodyNotice) > terms.limits.largest_message ||
      (terms.limits.read_depth == 0 && (can.native_put || can.native_get || can.native_atomics))) {
    return broken();
  }
  const Result<Hub*> hub = commons_.hub_with_seat();
  if (!hub) return Failure(hub.error());
  connection_ = std::make_unique<VerbsConnection>(adapter, **hub, static_cast<Keeper&>(*this), terms);
  if (leads_) due_at_ = Instant();
  return connection_->allocate();
}

Result<> Session::make_pair() {
  return connection_->make_pair().map([&](QueuePair* pair) {
    pair_ = pair;
    awaits_answer_ = leads_;
    if (commons_.iwarp != nullptr)
      junction_.emplace(*commons_.iwarp, static_cast<Host&>(*this), *pair->handle(), connection_->limits());
  });
}

void Session::describe_pair(Word word) {
  say(WireWriter()
          .put(word)
          .put(round_)
          .put(connection_->arrived())
          .put(pair_->address())
          .put(junction_ ? junction_->invitation() : IwarpManager::Invitation{}));
}

Result<> Session::hear_pair(Word word, WireReader& in) {
  const auto round = in.get<std::uint32_t>();
  const auto arrived = in.get<std::uint32_t>();
  const auto address = in.get<PairAddress>();
  const auto invitation = in.get<IwarpManager::Invitation>();
  if (!in.ok()) return broken();
  if (leads_ && (round != round_ || trouble_ || !std::exchange(awaits_answer_, false))) return {};
  if (!leads_) {
    discard_pair();
    round_ = round;
  }
  if (!connection_->resume_after(arrived)) return broken();
  const Result<> joined = (leads_ ? Result<>() : make_pair()).and_then([&] {
    if (!junction_) return pair_->connect(address, connection_->limits());
    return leads_ ? junction_->call(invitation) : Result<>();
  });
  if (!joined) {
    trouble_ = joined.error();
  } else if (word == Word::offer) {
    describe_pair(Word::answer);
  } else if (!junction_) {
    on_joined();
  }
  return {};
}

void Session::on_joined() {
  if (junction_)
    commons_.wake_at(
        due_at_.emplace(real_clock().now() + time_for_probe(commons_.adapter->options.settings)));
  connection_->send_probe();
}

void Session::on_probe() {
  due_at_.reset();
  proven_at_ = real_clock().now();
  if (receiver_ != nullptr) ++commons_.adapter->counters.resumptions;
  if (!leads_) {
    connection_->send_probe();
  } else if (receiver_ == nullptr) {
    receiver_ = commons_.owner->on_connection(remote_, *connection_, false);
    if (receiver_ != nullptr) {
      connection_->open(*receiver_, true);
    } else {
      give_up({Errc::try_again, "the peer turned the connection down"});
    }
  }
}

void Session::on_welcome() {
  if (leads_) return;
  receiver_ = commons_.owner->on_connection(remote_, *connection_, true);
  if (receiver_ != nullptr) {
    connection_->open(*receiver_, false);
  } else {
    on_dropped();
  }
}

void Session::recover(const Error& cause) {
  const Instant now = real_clock().now();
  const bool has_worked = std::exchange(progress_seen_, connection_->progress()) != connection_->progress() ||
                          (proven_at_ && now - *proven_at_ >= good_life);
  discard_pair();
  const std::string text = fmt::format("{}: {}", commons_.adapter->port.name(), cause.message);
  if (!leads_) {
    say(WireWriter().put(Word::trouble).put(round_).put_text(text.substr(0, longest_text)));
    return;
  }
  if (has_worked || failures_ == 0) {
    failures_ = 0;
    failing_since_ = now;
  }
  ++failures_;
  if (receiver_ == nullptr && failures_ == most_first_probes) {
    give_up({Errc::unreachable, "no probe gets through: " + text});
  } else if (failures_ > hasty_rounds && now - failing_since_ >= commons_.adapter->options.patience) {
    give_up({Errc::peer_failed, "the RDMA path to it stays down: " + text});
  } else if (failures_ > hasty_rounds) {
    due_at_ = now + first_pause * (1 << std::min(failures_ - hasty_rounds, pause_doublings));
  } else {
    due_at_ = now;
  }
}

void Session::discard_pair() noexcept {
  junction_.reset();
  if (connection_) connection_->discard_pair();
  pair_ = nullptr;
  awaits_answer_ = false;
  trouble_.reset();
  proven_at_.reset();
  due_at_.reset();
}

void Session::give_up(Error cause) {
  say(WireWriter().put(Word::verdict).put(cause.code).put_text(cause.message.substr(0, longest_text)));
  if (side_ != nullptr) side_->close();
  stop();
  if (!leads_ && receiver_ == nullptr) commons_.note_fallback(cause);
  tell_owner(std::move(cause));
}

void Session::on_finished(Error cause) {
  on_dropped();
  tell_owner(std::move(cause));
}

void Session::on_dropped() noexcept {
  if (Connection* side = std::exchange(side_, nullptr)) side->drop();
  stop();
}

void Session::stop() noexcept {
  has_ended_ = commons_.has_ended_sessions = true;
  discard_pair();
  if (connection_) connection_->stop();
}

void Session::tell_owner(Error cause) {
  if (receiver_ != nullptr) {
    receiver_->on_end(std::move(cause));
  } else if (!leads_) {
    commons_.owner->on_dial_failed(remote_, std::move(cause));
  }
}

void Session::say(const WireWriter& message) {
  if (side_ == nullptr) return;
  const Bytes bytes = message.bytes();
  if (std::byte* room = side_->reserve(bytes.size())) {
    copy_bytes(room, bytes.data(), bytes.size());
    side_->commit(Delivery::now);
  } else {
    side_->drop();  // Only a peer that answers without reading can make it fill up.
    on_end(broken().value());
  }
}

}  // namespace weft::link::verbs
