#include "ofi/endpoints/route.hpp"

#include <fmt/core.h>

#include "ofi/endpoints/endpoint.hpp"

namespace weft::ofi {
namespace {

// Programs that start together send before all are listening, so a first call is tried for this long.
constexpr Duration head_start = std::chrono::seconds(3);

// An engine keeps the order within each of these. Atomics take effect as they come, like writes.
std::uint64_t order_class_of(std::uint64_t kind) noexcept {
  return (kind & FI_SEND) != 0 ? FI_SEND : kind == (FI_RMA | FI_READ) ? FI_READ : FI_WRITE;
}

}  // namespace

fabric::Envelope Route::address(Lane lane, std::uint32_t mailbox_index, std::uint64_t tag,
                                std::uint64_t flags, std::uint64_t data) {
  const std::uint32_t mailbox = first_mailbox_ + mailbox_index;
  fabric::Envelope made = envelope(lane, tag, flags, data);
  auto note = static_cast<std::uint32_t>(made.context);
  if (needs_ticket(lane, flags, data)) {
    note = ++tickets_ | note::first_ticket;
    endpoint.domain->send(peer_, {context_of(mailbox, Lane::long_data, note), data, their_number_});
  }
  made.context = context_of(mailbox, lane, note);
  return made;
}

void Route::tell(const AccessNews& news) {
  if (state_ == State::open)
    endpoint.domain->mail(peer_, Subject::access, their_number_, WireWriter().put(news).take());
}

fi_addr_t Route::source() {
  AddressVector* addresses = endpoint.has(FI_SOURCE) ? endpoint.addresses() : nullptr;
  for (std::size_t next = 0; source_ == FI_ADDR_NOTAVAIL && addresses != nullptr && next <= aliases.size();
       ++next)
    source_ = addresses->source_for(next == 0 ? name : aliases[next - 1]);
  return source_;
}

void Route::on_address_removed() noexcept {
  source_ = FI_ADDR_NOTAVAIL;
  has_died_ = false;
  has_been_open_ = state_ == State::open;
}

bool Route::must_wait(std::uint64_t kind, std::uint64_t flags) const noexcept {
  return under_way_ != 0 &&
         ((flags & FI_FENCE) != 0 || (endpoint.orders_kinds() && order_class_of(kind) != last_kind_));
}

void Route::enqueue(Outgoing& operation) {
  operation.stage = Outgoing::Stage::awaiting_turn;
  waiting_.push_back(operation);
  if (state_ == State::ended) operation.abandon(cause_.code);
  if (state_ == State::idle) call();
  advance();
}

void Route::advance() {
  while (state_ == State::open && !waiting_.empty() &&
         !must_wait(waiting_.front()->order.kind, waiting_.front()->order.flags)) {
    Outgoing& next = *waiting_.pop_front();
    ++under_way_;
    last_kind_ = order_class_of(next.order.kind);
    next.start();
  }
  is_clear_ = state_ == State::open && waiting_.empty() && !must_wait(FI_SEND, 0);
}

void Route::on_finished(bool had_started) {
  if (had_started) --under_way_;
  advance();
}

void Route::call(Bytes private_data) {
  state_ = State::asking;
  private_data_.assign(private_data.begin(), private_data.end());
  ask_until_ = has_been_open_ || endpoint.is_connected() ? Instant() : real_clock().now() + head_start;
  ask();
}

void Route::ask() {
  Domain& domain = *endpoint.domain;
  const auto on_answer = [&domain, own_number = number](Result<Blob> answer) {
    domain.soon([&domain, own_number, answer = std::move(answer)] {
      if (Route* route = domain.find_route(own_number)) route->on_card(answer);
    });
  };
  inquiry_ = fabric::ask_for_card(domain.proxy(), domain.engine().poller(), name, domain.key().key,
                                  domain.patience(), on_answer);
}

void Route::ask_again() {
  if (state_ != State::asking || inquiry_) return;
  if (waiting_.empty()) return end(Errc::cancelled, "nothing waits for it any more");
  ask();
}

void Route::on_card(const Result<Blob>& answer) {
  if (state_ != State::asking) return;  // Its own call has come first.
  Domain& domain = *endpoint.domain;
  inquiry_.reset();
  if (!answer && answer.error().code == Errc::denied) {
    return end(
        Errc::denied,
        fmt::format(
            "it holds another key. Copy that process's key file to {}, or name the copy in WEFT_KEY_FILE",
            domain.key().path));
  }
  if (!answer) return give_up_or_retry(answer.error().message);
  const std::optional<Card> card = Card::read(*answer);
  if (!card || (card->endpoint == 0) != endpoint.is_connected())
    return end(Errc::unreachable, "what listens there is not an endpoint of this type");
  if (!reach(card->engine)) return;
  state_ = State::greeting;
  if (!endpoint.is_connected()) endpoint.add_aliases(*this, *card);
  domain.mail(peer_, endpoint.is_connected() ? Subject::connect : Subject::hello, card->endpoint,
              endpoint.card(number, std::exchange(private_data_, {})).write());
}

void Route::give_up_or_retry(std::string_view why) {
  if (real_clock().now() >= ask_until_ || endpoint.domain->cut_off.code != Errc::ok)
    return end(Errc::unreachable, why);
  state_ = State::asking;
  peer_ = fabric::no_peer;
  endpoint.domain->retry_later(*this);
}

// An engine that has ended already will not say so again.
bool Route::reach(const fabric::Address& engine) {
  peer_ = endpoint.domain->add_peer(engine);
  if (endpoint.engine.ended_among(peer_) == fabric::no_peer) return true;
  const Error failure = endpoint.engine.failure_of(peer_);
  end(failure.code, failure.message);
  return false;
}

bool Route::adopt(const Card& card) {
  inquiry_.reset();
  first_mailbox_ = card.first_mailbox;
  mailboxes_ = card.mailboxes;
  their_number_ = static_cast<std::int32_t>(card.route);
  counts_accesses_ = card.counts_accesses;
  return reach(card.engine);
}

void Route::open() {
  state_ = State::open;
  has_been_open_ = true;
  has_died_ = false;
  advance();
}

void Route::welcome(const Card& card) {
  if (state_ == State::open && endpoint.engine.address_of(peer_).engine() != card.engine.engine()) {
    // It may be a successor, whose next try finds that we have heard of this one's death.
    endpoint.engine.wake(peer_);
    return endpoint.domain->mail(endpoint.domain->add_peer(card.engine), Subject::reject, card.route);
  }
  endpoint.add_aliases(*this, card);
  if (!adopt(card)) return;
  endpoint.domain->mail(peer_, Subject::welcome, their_number_, endpoint.card(number).write());
  open();
}

void Route::expect_ready(const Card& card) {
  state_ = State::greeting;
  // Only over a connection would we hear of the caller's death.
  if (adopt(card)) endpoint.engine.wake(peer_);
}

void Route::say_farewell() {
  if (state_ == State::ended) return;
  if (peer_ != fabric::no_peer && their_number_ != 0)
    endpoint.domain->mail(peer_, Subject::farewell, their_number_,
                          WireWriter().put(endpoint.own_mailboxes()).take());
  end(Errc::peer_closed, "the endpoint has been shut down");
}

void Route::end(Errc code, std::string_view why, const Blob* rejection) {
  state_ = endpoint.is_connected() ? State::ended : State::idle;
  is_clear_ = false;
  peer_ = fabric::no_peer;
  their_number_ = 0;
  inquiry_.reset();
  cause_ = {code, fmt::format("{}: {}", net::describe(name), why)};
  while (Outgoing* operation = waiting_.front()) operation->abandon(code);
  if (endpoint.is_connected()) endpoint.on_disconnected(cause_, rejection);
}

bool Route::on_letter(PeerId from, Subject subject, Bytes body) {
  if (from != peer_) return false;
  if (subject == Subject::farewell) {
    end(Errc::peer_closed, "it has closed its endpoint");
    endpoint.cancel_sends_on(*this);
    if (!endpoint.is_connected()) endpoint.doom_receives(this, Errc::peer_closed);
  } else if (subject == Subject::access) {
    endpoint.on_access(*this, WireReader(body).get<AccessNews>());
  } else if (state_ != State::greeting) {
    return subject == Subject::welcome;  // Both have said hello at once.
  } else if (subject == Subject::ready) {
    open();
  } else if (subject == Subject::reject && !endpoint.is_connected()) {
    give_up_or_retry(
        "it is talking to another endpoint with our name. Give each an address that only its host has");
  } else if (subject == Subject::reject) {
    const Blob rejection(body.begin(), body.end());
    end(Errc::unreachable, "it has rejected the connection", &rejection);
  } else if (const std::optional<Card> card = Card::read(body); !card) {
    end(Errc::unreachable, "its answer makes no sense");
  } else {
    const bool is_accepted = subject == Subject::accept && endpoint.is_connected();
    if (is_accepted) endpoint.on_connected(card->private_data);
    if (!adopt(*card)) return true;
    if (is_accepted)
      endpoint.domain->mail(peer_, Subject::ready, their_number_, WireWriter().put(number).take());
    open();
  }
  return true;
}

void Route::on_peer_end(PeerId peer) {
  if (peer != peer_) return;
  const Error failure = endpoint.engine.failure_of(peer);
  has_died_ |= state_ == State::open;
  end(failure.code, failure.message);
  if (has_died_ && !endpoint.is_connected()) endpoint.doom_receives(this, failure.code);
}

}  // namespace weft::ofi
