#include "rpc/server.hpp"

#include <fmt/core.h>

#include "base/thread.hpp"
#include "exported/errors.hpp"

weft::Duration weft_rpc_incoming::time_left() const noexcept {
  if (is_cancelled.load(std::memory_order_relaxed)) return {};
  return std::max<weft::Duration>(deadline - std::chrono::steady_clock::now(), {});
}

namespace weft::rpc {

struct Caller final : Contact {
  Caller(fabric::PeerId id, weft_rpc_counts& of_link) noexcept : Contact(id), counts(of_link) {}

  weft_rpc_counts& counts;
  List<Incoming, &Incoming::caller_hook> calls;
};

namespace {

// So that no one client fills the queue.
constexpr std::uint32_t windows_per_queue = 4;

}  // namespace

Server::Server(joining::Standalone own, StationOptions options)
    : Station(std::move(own), std::move(options)), address_(this->own().door.text()) {}

Result<Server*> Server::listen(std::string_view address, const weft_rpc_options& given) {
  return StationOptions::from(given).and_then([&](StationOptions options) {
    return joining::make_standalone(options.settings, address).map([&](joining::Standalone own) {
      return new Server(std::move(own), std::move(options));
    });
  });
}

Result<> Server::serve(std::string_view method, Handler handler) {
  if (method.empty() || method.size() > longest_name)
    return fail(Errc::invalid, "a method's name must have 1 to 255 bytes");
  const Entry entry = enter();
  if (handlers_.try_emplace(std::string(method), std::move(handler)).second) return {};
  return fail(Errc::invalid, fmt::format("the method '{}' has a handler already", method));
}

Result<> Server::start() {
  const std::scoped_lock lock(life_mutex_);
  if (std::exchange(has_started_, true)) return fail(Errc::invalid, "a server starts only once");
  if (Result<> opened = open(); !opened) return opened;
  const auto body = [](void* self) -> void* {
    static_cast<Server*>(self)->work();
    return nullptr;
  };
  threads_.reserve(options().threads);
  while (threads_.size() < options().threads) {
    const Result<pthread_t> thread = start_quiet_thread("weft-rpc", body, this);
    if (!thread) return Failure(thread.error());
    threads_.push_back(*thread);
  }
  return {};
}

void Server::stop(Duration grace) {
  const std::scoped_lock lock(life_mutex_);
  has_started_ = true;
  {
    Entry entry = enter();
    if (std::exchange(is_stopping_, true)) return;
    wait_until(entry, later(now(), grace),
               [&] { return unanswered_ + letters_coming() + letters_going() == 0; });
    while (Incoming* call = queue_.pop_front()) answer(*call, WEFT_UNREACHABLE, bytes_in("it has stopped"));
    are_threads_dismissed_ = true;
    close(entry);
  }
  for (const pthread_t thread : threads_) ::pthread_join(thread, nullptr);
}

void Server::count(std::string_view link, weft_rpc_counts& sum) {
  const Entry entry = enter();
  for (const auto& [name, counts] : counts_) {
    if (!link.empty() && link != name) continue;
    sum.clients += counts.clients;
    sum.calls += counts.calls;
    sum.refusals += counts.refusals;
    sum.probes += counts.probes;
  }
}

std::unique_ptr<Contact> Server::on_stranger(fabric::PeerId peer) {
  weft_rpc_counts& counts = counts_[engine().link_to(peer)];
  ++counts.clients;
  return std::make_unique<Caller>(peer, counts);
}

void Server::on_gone(Contact& contact, const Error& /*cause*/) {
  auto& caller = static_cast<Caller&>(contact);
  --caller.counts.clients;
  while (Incoming* call = caller.calls.pop_front()) {
    call->caller = nullptr;
    call->is_cancelled.store(true, std::memory_order_relaxed);
  }
}

bool Server::admits(Contact& from, Head head, std::size_t size) {
  if (head.kind != Kind::request) return size <= longest_note;
  auto& caller = static_cast<Caller&>(from);
  if (size > options().largest_message + longest_preface) {
    refuse(caller, head.call, WEFT_TOO_LARGE,
           fmt::format("it takes at most {} bytes", options().largest_message));
  } else if (is_stopping_) {
    refuse(caller, head.call, WEFT_UNREACHABLE, "it is stopping");
  } else if (unanswered_ + letters_coming() >= options().queue_limit) {
    refuse(caller, head.call, WEFT_BUSY, fmt::format("its queue of {} calls is full", options().queue_limit));
  } else {
    return true;
  }
  return false;
}

void Server::on_letter(Contact& from, Head head, Blob& letter) {
  auto& caller = static_cast<Caller&>(from);
  if (head.kind == Kind::request) {
    on_request(caller, head.call, letter);
  } else if (head.kind == Kind::hello) {
    const Terms terms{.window = std::max(options().queue_limit / windows_per_queue, 1U),
                      .largest_message = options().largest_message};
    send(caller, {.kind = Kind::welcome}, {bytes_of(terms)});
  } else if (head.kind == Kind::pong) {
    ++caller.counts.probes;
  } else if (head.kind == Kind::cancel) {
    for (Incoming* call = caller.calls.front(); call != nullptr;
         call = decltype(caller.calls)::after(*call)) {
      if (call->number == head.call) call->is_cancelled.store(true, std::memory_order_relaxed);
    }
  }
}

void Server::on_request(Caller& caller, std::uint32_t number, Blob& letter) {
  WireReader in(letter);
  const auto header = in.get<RequestHeader>();
  const Bulk bulk = header.has_bulk != 0 ? in.get<Bulk>() : Bulk{};
  const Bytes name = in.get_raw(header.name_size);
  if (!in.ok() || name.empty()) return refuse(caller, number, WEFT_INVALID, "the request is malformed");
  const auto handler = handlers_.find(text_in(name));
  if (handler == handlers_.end()) return refuse(caller, number, WEFT_UNKNOWN_METHOD, "it has no such method");
  if (are_threads_dismissed_) return refuse(caller, number, WEFT_UNREACHABLE, "it has stopped");

  Incoming& call = spares_.take();
  call.server = this;
  call.caller = &caller;
  call.handler = &handler->second;
  call.number = number;
  call.deadline = later(now(), Duration(std::max<std::int64_t>(header.nanoseconds_left, 0)));
  call.is_cancelled.store(false, std::memory_order_relaxed);
  call.bulk = bulk;
  call.body = Bytes(letter).subspan(name.data() + name.size() - letter.data());
  call.letter.swap(letter);
  caller.calls.push_back(call);
  queue_.push_back(call);
  ++unanswered_;
  ++caller.counts.calls;
}

void Server::refuse(Caller& caller, std::uint32_t number, int error, std::string_view why) {
  ++caller.counts.refusals;
  send_failure(caller, number, error, why);
}

void Server::send_failure(Caller& caller, std::uint32_t number, int error, std::string_view why) {
  send(caller, {number, Kind::failure},
       {bytes_of(static_cast<std::uint8_t>(error)), bytes_in(why.substr(0, longest_note - 1))});
}

void Server::work() {
  Entry entry = enter();
  for (;;) {
    // A wait would send the replies that are gathering.
    if (queue_.empty()) wait(entry, [&] { return !queue_.empty() || are_threads_dismissed_; });
    Incoming* call = queue_.pop_front();
    if (call == nullptr) return;
    if (call->time_left() == Duration::zero()) {
      answer(*call, WEFT_TIMED_OUT, bytes_in("the time ran out in its queue"));
      continue;
    }
    add_user();
    entry.outside([call] {
      call->handler->run(call->handler->state.get(), call, call->body.data(), call->body.size());
    });
  }
}

void Server::reply(Incoming& call, int error, Bytes body) noexcept {
  leave([&] {
    answer(call, error == 0 || error == WEFT_INVALID ? error : WEFT_FAILED, body);
    if (queue_.empty()) engine().flush();
  });
}

void Server::answer(Incoming& call, int error, Bytes body) noexcept {
  if (Caller* caller = call.caller) {
    caller->calls.erase(call);
    try {
      if (error != 0) {
        send_failure(*caller, call.number, error, text_in(body));
      } else if (body.size() > options().largest_message) {
        send_failure(*caller, call.number, WEFT_FAILED,
                     fmt::format("the reply has {} bytes, and the server sends at most {}", body.size(),
                                 options().largest_message));
      } else {
        send(*caller, {call.number, Kind::reply}, {body});
      }
    } catch (const std::bad_alloc&) {
      engine().declare_dead(caller->peer, "no memory");
    }
  }
  spares_.give_back(call);
  if (--unanswered_ == 0 && is_stopping_) wake();
}

int Server::move_bulk(Incoming& call, fabric::Access::Kind kind, std::uint64_t offset,
                      fabric::Buffer memory) {
  const bool reads = kind == fabric::Access::Kind::get;
  const fabric::RemoteRegion& region = reads ? call.bulk.source : call.bulk.sink;
  if (!fits(offset, memory.size, region.size)) {
    return exported::report(WEFT_OUT_OF_RANGE,
                            fmt::format("{} bytes at offset {} do not lie inside the caller's {} of {} bytes",
                                        memory.size, offset, reads ? "source" : "sink", region.size));
  }
  if (memory.size == 0) return 0;
  Entry entry = enter();
  const auto describe = [&](fabric::Access& access) {
    access.kind = kind;
    access.region = region;
    access.target = {offset, memory.size};
    (reads ? access.result : access.source) = memory;
    access.is_confirmed = true;
  };
  const Errc outcome =
      call.time_left() == Duration::zero() ? Errc::stale_key : transfer(entry, *call.caller, describe);
  if (outcome == Errc::ok) return 0;
  return outcome == Errc::stale_key ? exported::report(WEFT_ABANDONED, "the caller has given up the call")
                                    : exported::report(outcome, "the caller's memory is out of reach");
}

}  // namespace weft::rpc
