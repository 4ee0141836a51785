#pragma once

#include <weft/rpc/method.hpp>

#include <coroutine>
#include <span>

namespace weft::inline v1::rpc {

struct CallOptions {
  /// Connecting included.
  std::chrono::nanoseconds timeout = std::chrono::seconds(10);
  /// Bulk memory, for the handler to read and to write. It must live until the call is done, and is never
  /// touched after that, however the call has ended.
  KeptData source = std::span<const std::byte>();
  Buffer sink = std::span<std::byte>();
};

/// A call under way. It ends by its deadline, with no further help. Destroying it cancels it, and never waits
/// for the server. It may outlive its client.
template <class Reply>
class [[nodiscard]] Pending {
 public:
  /// Makes progress, and never blocks.
  [[nodiscard]] bool is_done() const noexcept { return weft_rpc_is_done(handle_.get()) != 0; }

  /// It may be called again, and by several threads.
  Result<Reply> wait() const {
    const void* body = nullptr;
    std::size_t length = 0;
    if (const int code = weft_rpc_wait(handle_.get(), &body, &length)) return detail::last_error(code);
    if (std::optional<Reply> reply = detail::decode<Reply>(body, length)) return std::move(*reply);
    return Error{Errc::failed, any_peer, "the reply is not of the type that the method returns"};
  }

  /// Unless it is done, it ends now: with `cancelled` if it had not been sent, and otherwise with
  /// `abandoned`.
  void cancel() const noexcept { weft_rpc_cancel(handle_.get()); }

  /// `co_await` gives what wait() does, to one coroutine of any kind. That goes on in any thread that is in a
  /// call on the client, or in the client's own. It may use the client but not destroy it, and other calls
  /// may wait while it runs.
  [[nodiscard]] bool await_ready() const noexcept { return false; }
  [[nodiscard]] bool await_suspend(std::coroutine_handle<> coroutine) const noexcept {
    const auto resume = [](void* address) { std::coroutine_handle<>::from_address(address).resume(); };
    return weft_rpc_notify(handle_.get(), resume, coroutine.address()) != 0;
  }
  Result<Reply> await_resume() const { return wait(); }

 private:
  friend class Client;
  explicit Pending(weft_rpc_pending* handle) noexcept : handle_(handle) {}

  std::unique_ptr<weft_rpc_pending, detail::Releaser<weft_rpc_free>> handle_;
};

/// Calls any number of servers, with one connection to each: made on first use, probed while it is idle, and
/// made again by the next call after it has failed. Any number of threads may use it, but not a forked child.
/// Destroying it cancels what is under way.
///
/// A request is sent at most once. After `timed_out`, `abandoned` and `peer_failed` the handler may have run,
/// or may yet. After `failed` it has. After any other error it has not and will not, so the call is safe to
/// repeat.
class Client {
 public:
  static Result<Client> open(const Options& options = {}) {
    const weft_rpc_options given = detail::for_abi(options);
    weft_rpc_client* handle = nullptr;
    const int code = weft_rpc_open(&given, &handle);
    return code == 0 ? Result<Client>(Client(handle)) : detail::last_error(code);
  }

  template <class Request, class Reply>
  Result<Reply> call(std::string_view server, Method<Request, Reply> method,
                     const std::type_identity_t<Request>& request, const CallOptions& options = {}) const {
    return start(server, method, request, options).wait();
  }

  /// Never blocks, and has copied the request. To save system calls, calls may wait for company: they leave
  /// when a thread next has to wait, and otherwise within a few milliseconds.
  template <class Request, class Reply>
  Pending<Reply> start(std::string_view server, Method<Request, Reply> method,
                       const std::type_identity_t<Request>& request, const CallOptions& options = {}) const {
    const auto body = detail::encode(request);
    const weft_rpc_request asked{sizeof asked,        server.data(),           server.size(),
                                 method.name.data(),  method.name.size(),      body.data(),
                                 body.size(),         options.timeout.count(), options.source.data,
                                 options.source.size, options.sink.data,       options.sink.size};
    return Pending<Reply>(weft_rpc_call(handle_.get(), &asked));
  }

  /// Such as "shm" or "tcp". Empty unless the two are connected.
  [[nodiscard]] std::string_view link_to(const std::string& server) const noexcept {
    std::size_t length = 0;
    const char* name = weft_rpc_link_to(handle_.get(), server.c_str(), &length);
    return {name, length};
  }

 private:
  explicit Client(weft_rpc_client* handle) noexcept : handle_(handle) {}

  std::unique_ptr<weft_rpc_client, detail::Releaser<weft_rpc_close_client>> handle_;
};

}  // namespace weft::inline v1::rpc
