#include "rpc/client.hpp"

#include <fmt/core.h>

#include "base/reserve.hpp"
#include "exported/errors.hpp"

namespace weft::rpc {

/// The connection to one server.
struct Channel final : Contact {
  struct Seat {
    bool is_taken = false;
    Pending* call =
        nullptr;  ///< Null once it has been given up. The seat stays taken until the server answers.
  };

  Channel(fabric::PeerId id, std::string_view known_as) : Contact(id), address(known_as) {}

  [[nodiscard]] bool is_welcome() const noexcept { return terms.window != 0; }
  [[nodiscard]] std::size_t unanswered() const noexcept { return seats.size() - free_seats.size(); }
  [[nodiscard]] bool has_room() const noexcept { return unanswered() < terms.window; }

  std::string address;
  Terms terms;
  Backlog backlog;
  std::vector<Seat> seats;  ///< By the number of the call.
  std::vector<std::uint32_t> free_seats;
};

namespace {

using namespace std::chrono_literals;

// Each look at the deadlines walks all calls, so those that lie this close together share one.
constexpr Duration deadline_grain = 1ms;

void join(Backlog& backlog, Pending& call) noexcept {
  backlog.calls.push_back(call);
  ++backlog.size;
  call.waits_in = &backlog;
}

void leave_backlog(Pending& call) noexcept {
  if (Backlog* backlog = std::exchange(call.waits_in, nullptr)) {
    backlog->calls.erase(call);
    --backlog->size;
  }
}

const char* mistake_in(const weft_rpc_request& request) noexcept {
  if (request.size < sizeof request) return "the size of the request is not set";
  if (request.method_length == 0 || request.method_length > longest_name)
    return "a method's name must have 1 to 255 bytes";
  const bool lacks_memory = (request.source == nullptr && request.source_length != 0) ||
                            (request.sink == nullptr && request.sink_length != 0);
  return lacks_memory ? "a bulk buffer is null" : nullptr;
}

}  // namespace

Result<Client*> Client::open(const weft_rpc_options& given) {
  return StationOptions::from(given).and_then([&](StationOptions options) {
    return joining::make_standalone(options.settings).and_then([&](joining::Standalone own) {
      auto* client = new Client(std::move(own), std::move(options));
      const Result<> opened = client->Station::open();
      if (!opened) delete client;
      return opened.map([&] { return client; });
    });
  });
}

template <class Visitor>
void Client::for_each_call(const Visitor& visit) {
  const auto visit_all = [&](const Backlog& backlog, std::string_view address, Channel* channel) {
    for (Pending *call = backlog.calls.front(), *next = nullptr; call != nullptr; call = next) {
      next = decltype(backlog.calls)::after(*call);
      visit(*call, address, channel);
    }
  };
  for (const auto& [address, route] : routes_) visit_all(route.backlog, address, nullptr);
  for (const auto& contact : contacts()) {
    auto* channel = static_cast<Channel*>(contact.get());
    if (channel == nullptr) continue;
    visit_all(channel->backlog, channel->address, channel);
    for (const Channel::Seat& seat : channel->seats) {
      if (seat.call != nullptr) visit(*seat.call, channel->address, channel);
    }
  }
}

void Client::close() {
  Entry entry = enter();
  is_closing_ = true;
  for_each_call([&](Pending& call, std::string_view /*address*/, Channel* /*channel*/) { give_up(call); });
  for (auto& [address, route] : routes_) route.cancel(engine());
  // One that owes us an answer may well not answer a goodbye either.
  for (const auto& contact : contacts()) {
    const auto* channel = static_cast<const Channel*>(contact.get());
    if (channel != nullptr && (!channel->is_welcome() || channel->unanswered() != 0))
      engine().declare_dead(channel->peer, "we have closed");
  }
  Station::close(entry);
  while (engine().progress(entry)) {
  }
}

std::string_view Client::link_to(std::string_view address) {
  const Entry entry = enter();
  const auto route = routes_.find(address);
  const Channel* channel = route != routes_.end() ? route->second.channel : nullptr;
  return channel != nullptr ? engine().link_to(channel->peer) : "";
}

Pending& Client::start(const weft_rpc_request& request) {
  const Entry entry = enter();
  reserve::refuse_if_in_use();
  Pending& call = spares_.take();
  call.client = this;
  call.done.store(false, std::memory_order_relaxed);
  call.on_done = nullptr;
  add_user();
  try {
    if (const char* mistake = mistake_in(request)) {
      call.explanation = mistake;
      finish(call, WEFT_INVALID);
    } else {
      prepare(call, request);
      submit(call, {request.server, request.server_length});
    }
  } catch (const std::bad_alloc&) {
    call.explanation = "no memory";  // Short enough to need none.
    finish(call, WEFT_NO_MEMORY);
  }
  return call;
}

void Client::prepare(Pending& call, const weft_rpc_request& request) {
  const auto expose = [&](const void* memory, std::size_t size, bool is_writable) {
    if (size == 0) return fabric::RemoteRegion{};
    const auto region =
        engine().expose({fabric::Buffer::of(memory, size).base, size}, {.is_writable = is_writable});
    if (!region) throw std::bad_alloc();
    return *region;
  };
  call.method.assign(request.method, request.method_length);
  call.timeout = std::max(Duration(request.timeout), Duration::zero());
  call.deadline = later(now(), call.timeout);
  call.bulk.source = expose(request.source, request.source_length, false);
  call.bulk.sink = expose(request.sink, request.sink_length, true);
  call.body_size = request.body_length;
  const bool has_bulk = request.source_length != 0 || request.sink_length != 0;
  const RequestHeader header{0, static_cast<std::uint32_t>(call.method.size()), has_bulk ? 1U : 0U};
  compose(call.letter, {bytes_of(header),
                        has_bulk ? bytes_of(call.bulk) : Bytes(),
                        bytes_in(call.method),
                        {static_cast<const std::byte*>(request.body), request.body_length}});
}

void Client::submit(Pending& call, std::string_view address) {
  if (is_closing_) return give_up(call);
  Route& route = route_to(address);
  Backlog& backlog = route.channel != nullptr ? route.channel->backlog : route.backlog;
  wake_by(call.deadline);
  if (route.channel != nullptr && route.channel->has_room()) [[likely]] {
    send_request(*route.channel, call, call.timeout);
  } else if (backlog.size < options().queue_limit) {
    join(backlog, call);
  } else {
    fail_call(call, WEFT_BUSY, address, fmt::format("{} calls are waiting for it already", backlog.size));
  }
}

Client::Route& Client::route_to(std::string_view address) {
  if (const auto known = routes_.find(address); known != routes_.end()) [[likely]]
    return known->second;
  auto& [kept, route] = *routes_.try_emplace(std::string(address)).first;
  route.client = this;
  route.address = kept;
  route.on_done = [](fabric::Operation& dial) {
    auto& dialled = static_cast<Route&>(dial);
    dialled.client->on_dialled(dialled);
  };
  route.start(engine(), address, own().key, options().liveness);
  return route;
}

void Client::on_dialled(Route& route) {
  const Entry entry = enter();
  const Result<fabric::Address>& answer = route.answer();
  if (!answer || is_closing_) {
    while (Pending* call = route.backlog.calls.front()) {
      call->explanation = answer.error().message;
      finish(*call, exported::number_of(answer.error().code));
    }
    routes_.erase(routes_.find(route.address));
    return;
  }
  const fabric::PeerId peer = engine().add_peer(*answer);
  if (contact_of(peer) == nullptr)
    send(adopt(std::make_unique<Channel>(peer, route.address)), {.kind = Kind::hello},
         {bytes_of(protocol_version)});
  route.channel = static_cast<Channel*>(contact_of(peer));
  while (Pending* call = route.backlog.calls.front()) {
    leave_backlog(*call);
    join(route.channel->backlog, *call);
  }
  send_waiting(*route.channel);
}

void Client::send_waiting(Channel& channel) {
  while (channel.backlog.size != 0 && channel.has_room()) {
    Pending& call = *channel.backlog.calls.front();
    leave_backlog(call);
    send_request(channel, call, call.deadline - now());
  }
}

void Client::send_request(Channel& channel, Pending& call, Duration time_left) {
  if (call.body_size > channel.terms.largest_message) {
    return fail_call(call, WEFT_TOO_LARGE, channel.address,
                     fmt::format("the request has {} bytes, and it takes at most {}. Pass large data as bulk",
                                 call.body_size, channel.terms.largest_message));
  }
  // Its end has not been dealt with yet. To send would make a call doubtful that is sure not to have run.
  if (engine().ended_among(channel.peer) != fabric::no_peer) [[unlikely]]
    return fail_call(call, WEFT_UNREACHABLE, channel.address, engine().failure_of(channel.peer).message);

  if (channel.free_seats.empty()) {
    channel.seats.emplace_back();
    channel.free_seats.push_back(channel.seats.size() - 1);
  }
  call.number = channel.free_seats.back();
  store(call.letter.data() + offsetof(RequestHeader, nanoseconds_left), time_left.count());
  send(channel, {call.number, Kind::request}, call.letter);
  channel.free_seats.pop_back();
  channel.seats[call.number] = {true, &call};
  call.sent_on = &channel;
}

bool Client::admits(Contact& from, Head head, std::size_t size) {
  if (size <= (head.kind == Kind::reply ? static_cast<Channel&>(from).terms.largest_message : longest_note))
    return true;
  engine().declare_dead(from.peer, "it has sent more than it said it would");
  return false;
}

void Client::on_letter(Contact& from, Head head, Blob& letter) {
  auto& channel = static_cast<Channel&>(from);
  if (head.kind == Kind::welcome) channel.terms = WireReader(letter).get<Terms>();
  if (head.kind == Kind::reply || head.kind == Kind::failure) on_answer(channel, head, letter);
  send_waiting(channel);
}

void Client::on_answer(Channel& channel, Head head, Blob& letter) {
  const bool is_failure = head.kind == Kind::failure;
  if (head.call >= channel.seats.size() || !channel.seats[head.call].is_taken ||
      (is_failure && (letter.empty() || letter[0] == std::byte{}))) {
    return engine().declare_dead(channel.peer, "it has sent an answer that fits no call");
  }
  channel.free_seats.push_back(head.call);
  Pending* call = std::exchange(channel.seats[head.call], {}).call;
  if (call == nullptr) return;
  if (is_failure)
    return fail_call(*call, static_cast<int>(letter[0]), channel.address, text_in(Bytes(letter).subspan(1)));
  call->letter.swap(letter);
  finish(*call, 0);
}

void Client::on_gone(Contact& contact, const Error& cause) {
  auto& channel = static_cast<Channel&>(contact);
  while (Pending* call = channel.backlog.calls.front())
    fail_call(*call, WEFT_UNREACHABLE, channel.address, cause.message);
  for (const Channel::Seat& seat : channel.seats) {
    if (seat.call != nullptr)
      fail_call(*seat.call, WEFT_PEER_FAILED, channel.address, cause.message + ". The call may have run");
  }
  std::erase_if(routes_, [&](const auto& route) { return route.second.channel == &channel; });
}

void Client::on_time(Instant time) {
  Instant next = Instant::max();
  for_each_call([&](Pending& call, std::string_view address, Channel* channel) {
    if (call.deadline > time) {
      next = std::min(next, call.deadline);
      return;
    }
    const double seconds = std::chrono::duration<double>(call.timeout).count();
    if (call.sent_on != nullptr) {
      fail_call(call, WEFT_TIMED_OUT, address,
                fmt::format("no reply within {:.3g} s. The call may have run", seconds));
    } else if (channel != nullptr && channel->is_welcome()) {
      fail_call(call, WEFT_BUSY, address,
                fmt::format("it has answered too few of our earlier calls within {:.3g} s", seconds));
    } else {
      fail_call(call, WEFT_UNREACHABLE, address,
                fmt::format("{} within {:.3g} s",
                            channel == nullptr ? "nobody has answered there" : "no RPC server has greeted us",
                            seconds));
    }
  });
  wake_by(std::max(next, time + deadline_grain));
}

void Client::progress() {
  Entry entry = enter();
  if (!engine().progress(entry)) engine().pause(entry);
}

void Client::wait(const Pending& call) {
  Entry entry = enter();
  Station::wait(entry, [&] { return call.is_done(); });
}

bool Client::notify(Pending& call, void (*callback)(void*), void* state) noexcept {
  const Entry entry = enter();
  if (call.is_done()) return false;
  call.callback = callback;
  call.callback_state = state;
  call.on_done = [](fabric::Operation& operation) {
    auto& ended = static_cast<Pending&>(operation);
    std::pair<void (*)(void*), void*> wanted;
    {
      const Entry again = ended.client->enter();
      ended.on_done = nullptr;
      wanted = {ended.callback, ended.callback_state};
      if (wanted.first == nullptr) return ended.client->spares_.give_back(ended);
    }
    const bool was_in_callback = std::exchange(is_in_callback, true);
    wanted.first(wanted.second);
    is_in_callback = was_in_callback;
  };
  return true;
}

void Client::cancel(Pending& call) {
  const Entry entry = enter();
  give_up(call);
}

void Client::free(Pending& call) noexcept {
  leave([&] {
    give_up(call);
    call.callback = nullptr;
    // Otherwise the engine holds it for its callback, which gives it back.
    if (call.on_done == nullptr) spares_.give_back(call);
  });
}

void Client::give_up(Pending& call) {
  if (call.is_done()) return;
  Channel* channel = call.sent_on;
  call.explanation =
      channel != nullptr ? "the call was cancelled, and may have run" : "the call was cancelled";
  if (channel != nullptr) {
    send(*channel, {call.number, Kind::cancel});
    engine().flush();
  }
  finish(call, channel != nullptr ? WEFT_ABANDONED : WEFT_CANCELLED);
}

void Client::fail_call(Pending& call, int error, std::string_view address, std::string_view cause) {
  call.explanation = fmt::format("calling {} at {}: {}", call.method, address, cause);
  finish(call, error);
}

void Client::finish(Pending& call, int error) noexcept {
  leave_backlog(call);
  if (Channel* channel = std::exchange(call.sent_on, nullptr)) channel->seats[call.number].call = nullptr;
  for (fabric::RemoteRegion* region : {&call.bulk.source, &call.bulk.sink}) {
    if (region->size != 0) engine().withdraw(std::exchange(*region, {}).key);
  }
  call.error = error;
  engine().complete(call, Errc::ok);
  wake();
}

}  // namespace weft::rpc
