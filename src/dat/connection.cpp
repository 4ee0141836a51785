#include "dat/connection.hpp"

#include <fmt/core.h>

#include "dat/endpoint.hpp"
#include "dat/switchboard.hpp"

namespace weft::dat {
namespace {

// A program that registers memory for each transfer would otherwise fill ours with dead contexts.
constexpr std::size_t most_far_windows = 4096;

}  // namespace

Bytes private_data_of(DAT_COUNT size, const void* data, int position) {
  require_argument(size >= 0 && size <= most_private_data, position);
  require_argument(data != nullptr || size == 0, position + 1);
  return {static_cast<const std::byte*>(data), static_cast<std::size_t>(size)};
}

Connection::Connection(Station& station) : station_(station), number_(station.switchboard->enrol(*this)) {}

Connection::~Connection() {
  // Nothing more can come, and all that has come is whole, so each of these is done at once.
  while (fabric::Arrival* unwanted =
             inbox_ != 0 ? station_.engine.claim(anything_in(inbox_, number_)) : nullptr) {
    fabric::Receive nowhere{};
    station_.engine.post_claimed(*unwanted, nowhere);
  }
  station_.switchboard->strike_off(*this);
}

void Connection::call(Endpoint& endpoint, const net::Endpoint& host, DAT_CONN_QUAL qualifier,
                      DAT_TIMEOUT timeout, Bytes data) {
  const auto connection = std::make_shared<Connection>(endpoint.station);
  connection->far_host = HostAddress(host);
  connection->far_qualifier = qualifier;
  connection->own_qualifier = connection->number_;
  connection->private_data.assign(data.begin(), data.end());
  connection->finder_.emplace(endpoint.station, static_cast<Client&>(*connection), host, qualifier, timeout);
  connection->attach(endpoint, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
}

void Connection::on_found(const fabric::Address& address) {
  stage_ = Stage::calling;
  peer_ = station_.switchboard->hold_peer(address);
  listen();
  station_.switchboard->send(peer_, {lobby_context, 0, 0},
                             WireWriter()
                                 .put(wire_version)
                                 .put(far_qualifier)
                                 .put(Terminal{inbox_, number_})
                                 .put_sized(station_.engine.address().bytes())
                                 .put(endpoint_->adapter().address.host())
                                 .put_sized(std::exchange(private_data, {}))
                                 .bytes());
}

void Connection::ring(const fabric::Address& caller, const Terminal& far) {
  stage_ = Stage::ringing;
  far_ = far;
  peer_ = station_.switchboard->hold_peer(caller);
  listen();
}

void Connection::accept(Endpoint& endpoint, Bytes data) {
  stage_ = Stage::accepted;
  attach(endpoint, DAT_EP_STATE_COMPLETION_PENDING);
  if (has_heard_last_word_) return end(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  say(Signal::accept, WireWriter().put(Terminal{inbox_, number_}).put_sized(data).bytes());
}

// The caller has never learnt our number, so it will say nothing.
void Connection::turn_down(Signal signal, Bytes data) {
  if (stage_ != Stage::ringing || std::exchange(has_said_last_word_, true)) return;
  say(signal, WireWriter().put_sized(data).bytes());
  station_.engine.cancel(listener_);
}

void Connection::attach(Endpoint& endpoint, DAT_EP_STATE state) {
  endpoint_ = &endpoint;
  inbox_ = endpoint.receives().inbox();
  endpoint.connection = shared_from_this();
  endpoint.state = state;
}

void Connection::establish(MutableBytes data) {
  if (is_ending()) return;
  stage_ = Stage::established;
  endpoint_->state = DAT_EP_STATE_CONNECTED;
  report(DAT_CONNECTION_EVENT_ESTABLISHED, data);
  endpoint_->requests.advance();
}

void Connection::disconnect(bool is_graceful) {
  if (!is_graceful || !is_established()) return end(DAT_CONNECTION_EVENT_DISCONNECTED);
  if (is_ending()) return;
  ending_ = DAT_CONNECTION_EVENT_DISCONNECTED;
  is_graceful_ = true;
  endpoint_->state = DAT_EP_STATE_DISCONNECT_PENDING;
  wind_down();
}

void Connection::end(DAT_EVENT_NUMBER event, Signal last_word) {
  finder_.reset();
  if (!is_ending() || is_graceful_) {
    ending_ = event;
    last_word_ = last_word;
    is_graceful_ = false;
    if (endpoint_ != nullptr) {
      endpoint_->state = DAT_EP_STATE_DISCONNECT_PENDING;
      endpoint_->requests.flush();
    }
  }
  wind_down();
}

void Connection::wind_down() {
  // The last word must come after all our messages.
  if (endpoint_ != nullptr && !endpoint_->requests.is_idle()) return;
  if (far_.number != 0 && !std::exchange(has_said_last_word_, true)) say(last_word_);
  if (endpoint_ == nullptr || endpoint_->state == DAT_EP_STATE_DISCONNECTED || is_graceful_) return;

  ReceiveQueue& own = endpoint_->own_receives;
  if (!std::exchange(has_stopped_receiving_, true)) {
    own.cancel();
    // What the other end completed before it left can still be received, unless it was we who left.
    if (!has_heard_last_word_ || last_word_ == Signal::broken) own.change_inbox();
  }
  const bool is_sharing = endpoint_->shared_queue != nullptr;
  if ((is_sharing ? endpoint_->receives().count_matched_by(*this) : own.count()) != 0) return;

  endpoint_->state = DAT_EP_STATE_DISCONNECTED;
  report(*ending_, *ending_ == DAT_CONNECTION_EVENT_PEER_REJECTED ? private_data : MutableBytes());
  // As a verbs provider does, when an endpoint will take no more of the shared queue's buffers.
  if (is_sharing && is_established() && endpoint_->connection_events)
    endpoint_->adapter().post_async_event(DAT_ASYNC_ERROR_EP_BROKEN, *endpoint_, DAT_EP_OTHER_ERROR);
  station_.engine.announce();
}

void Connection::report(DAT_EVENT_NUMBER event, MutableBytes data) const {
  if (!endpoint_->connection_events) return;
  endpoint_->connection_events->post(event).event_data.connect_event_data = {
      endpoint_->handle(), static_cast<DAT_COUNT>(data.size()), data.empty() ? nullptr : data.data()};
}

const FarWindow* Connection::find_window(DAT_RMR_CONTEXT context) {
  if (const auto known = far_windows_.find(context); known != far_windows_.end()) return &known->second;
  if (!std::exchange(awaits_answer_, true)) say(Signal::question, bytes_of(context));
  return nullptr;
}

void Connection::say(Signal signal, Bytes data) {
  station_.switchboard->send(
      peer_, {signal_context, static_cast<std::uint64_t>(signal), static_cast<std::int32_t>(far_.number)},
      data);
}

// This is also how we hear of the peer's end, and only after all that it said.
void Connection::listen() {
  self_while_listening_ = shared_from_this();
  listener_.pattern = anything_in(signal_context, number_);
  listener_.data = {heard_.data(), heard_.size()};
  listener_.depends_on = peer_;
  listener_.report_to<&Connection::on_signal>(*this);
  station_.engine.post(listener_);
}

void Connection::on_signal() {
  const std::shared_ptr<Connection> self = std::move(self_while_listening_);
  if (listener_.outcome != Errc::ok && listener_.outcome != Errc::truncated) return on_peer_ended();

  WireReader in(Bytes(heard_).first(std::min(listener_.message.size, heard_.size())));
  switch (const auto signal = static_cast<Signal>(listener_.message.envelope.tag)) {
    case Signal::accept:
      on_accepted(in);
      break;
    case Signal::ready:
      note_ready();
      break;
    case Signal::question:
      if (const auto context = in.get<DAT_RMR_CONTEXT>(); endpoint_ != nullptr && !has_said_last_word_) {
        const FarWindow window = Window::describe(station_, context, endpoint_->zone.get());
        say(Signal::answer, WireWriter().put(context).put(window).bytes());
      }
      break;
    case Signal::answer:
      on_answer(in);
      break;
    case Signal::reject:
    case Signal::nobody:
    case Signal::goodbye:
    case Signal::broken:
      return on_last_word(signal, in);
  }
  listen();
}

void Connection::on_accepted(WireReader& in) {
  if (stage_ != Stage::calling) return;
  far_ = in.get<Terminal>();
  private_data = in.get_blob();
  if (is_ending()) return wind_down();
  if (!in.ok() || far_.number <= 0 || far_.number > INT32_MAX || private_data.size() > most_private_data) {
    far_ = {};
    return end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  }
  finder_.reset();
  say(Signal::ready);
  establish(private_data);
}

void Connection::on_answer(WireReader& in) {
  if (far_windows_.size() == most_far_windows) far_windows_.clear();
  const auto context = in.get<DAT_RMR_CONTEXT>();
  far_windows_[context] = in.get<FarWindow>();
  awaits_answer_ = false;
  if (endpoint_ != nullptr) endpoint_->requests.advance();
}

void Connection::on_last_word(Signal signal, WireReader& in) {
  has_heard_last_word_ = true;
  if (stage_ == Stage::calling) {
    private_data = in.get_blob();
    if (private_data.size() > most_private_data) private_data.clear();
    end(signal == Signal::reject ? DAT_CONNECTION_EVENT_PEER_REJECTED
                                 : DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  } else if (stage_ == Stage::accepted) {
    end(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  } else if (stage_ == Stage::established) {
    end(signal == Signal::goodbye ? DAT_CONNECTION_EVENT_DISCONNECTED : DAT_CONNECTION_EVENT_BROKEN);
  }
}

void Connection::on_peer_ended() {
  has_heard_last_word_ = has_said_last_word_ = true;
  if (stage_ == Stage::ringing) return;
  if (!is_ending()) {
    station_.log.write(stage_ == Stage::calling ? LogLevel::warning : LogLevel::info,
                       fmt::format("the uDAPL connection with {} is lost: {}", far_host.text(),
                                   station_.engine.failure_of(peer_).message));
  }
  end(stage_ == Stage::calling    ? DAT_CONNECTION_EVENT_UNREACHABLE
      : stage_ == Stage::accepted ? DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR
                                  : DAT_CONNECTION_EVENT_BROKEN);
}

}  // namespace weft::dat
