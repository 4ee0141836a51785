#pragma once

#include <weft/rpc/method.hpp>

namespace weft::inline v1::rpc {

/// For a handler to return. Whatever an error's code, the caller gets `failed` and the message.
inline Error failure(std::string message) { return {Errc::failed, any_peer, std::move(message)}; }

/// A call, as its handler sees it. Any thread may use it until the reply.
class Call {
 public:
  /// Of the caller's bulk buffers. Zero if it has given none.
  [[nodiscard]] std::size_t source_size() const noexcept { return weft_rpc_source_size(handle_.get()); }
  [[nodiscard]] std::size_t sink_size() const noexcept { return weft_rpc_sink_size(handle_.get()); }

  /// These reach the caller's source and sink by remote memory access, and return when the data has moved.
  /// They fail once the call is abandoned, and if the caller is silent for Options::liveness.
  Result<> read(std::uint64_t offset, Buffer into) const {
    return detail::check(weft_rpc_read(handle_.get(), offset, into.data, into.size));
  }
  Result<> write(std::uint64_t offset, Data from) const {
    return detail::check(weft_rpc_write(handle_.get(), offset, from.data, from.size));
  }

  /// Until the caller's deadline: the timeout for calls on its behalf. Zero once the call is abandoned.
  [[nodiscard]] std::chrono::nanoseconds time_left() const noexcept {
    return std::chrono::nanoseconds(weft_rpc_time_left(handle_.get()));
  }
  /// Nobody waits for the reply: the deadline has passed, or the caller has cancelled or gone.
  [[nodiscard]] bool is_abandoned() const noexcept { return time_left().count() == 0; }

 protected:
  explicit Call(weft_rpc_incoming* handle) noexcept : handle_(handle) {}

  void end(int error, std::string_view body) noexcept {
    if (handle_) weft_rpc_reply(handle_.release(), error, body.data(), body.size());
  }

 private:
  static void drop(weft_rpc_incoming* handle) noexcept {
    constexpr std::string_view text = "the handler has dropped the call without a reply";
    weft_rpc_reply(handle, WEFT_FAILED, text.data(), text.size());
  }

  std::unique_ptr<weft_rpc_incoming, detail::Releaser<drop>> handle_;
};

/// A call that is answered later, from any thread. Destroying it unanswered fails the call. It may outlive
/// its server.
template <class Reply>
class Deferred : public Call {
 public:
  /// After this it can only be destroyed or assigned to.
  void reply(const Result<Reply>& result) {
    result ? end(0, detail::encode(*result)) : end(WEFT_FAILED, result.error().message);
  }

 private:
  friend class Server;
  explicit Deferred(weft_rpc_incoming* handle) noexcept : Call(handle) {}
};

/// Runs handlers for any process that holds the user's key. Any thread may use it, but not a forked child.
class Server {
 public:
  struct Statistics {
    std::uint64_t clients;   ///< Connected now.
    std::uint64_t calls;     ///< Taken in so far.
    std::uint64_t refusals;  ///< Calls turned away before that.
    std::uint64_t probes;    ///< Liveness probes that clients have answered.
  };

  /// At tcp://host:port, where each client gets the best link that both have, or at rdma://host:port, which
  /// never falls back to TCP. Port 0 takes a free one. Callers wait until start().
  static Result<Server> listen(const std::string& address, const Options& options = {}) {
    const weft_rpc_options given = detail::for_abi(options);
    weft_rpc_server* handle = nullptr;
    const int code = weft_rpc_listen(address.c_str(), &given, &handle);
    return code == 0 ? Result<Server>(Server(handle)) : detail::last_error(code);
  }

  /// The handler runs on the server's threads, with no lock held, and has one of these forms:
  ///
  ///     Result<Reply> handler(Request);
  ///     Result<Reply> handler(Request, const Call&);
  ///     void handler(Request, Deferred<Reply>);  // Or a coroutine that returns Task<>.
  ///
  /// An exception fails the call. A call that is abandoned before its turn is not run.
  template <class Request, class Reply, class Handler>
  Result<> serve(Method<Request, Reply> method, Handler handler) const {
    return detail::check(weft_rpc_serve(
        handle_.get(), method.name.data(), method.name.size(), enter<Request, Reply, Handler>,
        [](void* state) { delete static_cast<Handler*>(state); }, new Handler(std::move(handler))));
  }

  Result<> start() const { return detail::check(weft_rpc_start(handle_.get())); }

  /// Refuses new calls, and waits for those that it has taken in, for `grace` at most. Then it abandons the
  /// rest, closes, and waits for running handlers to return. Destroying a server does this too. Not for a
  /// handler.
  void stop(std::chrono::nanoseconds grace = std::chrono::seconds(10)) const noexcept {
    weft_rpc_stop(handle_.get(), grace.count());
  }

  /// For clients, with the real port.
  [[nodiscard]] std::string address() const { return weft_rpc_address(handle_.get()); }

  /// For one link, which is "shm", "verbs" or "tcp", or else for all.
  [[nodiscard]] Statistics statistics(const std::string& link = "") const noexcept {
    weft_rpc_counts counts{sizeof counts, 0, 0, 0, 0};
    weft_rpc_count(handle_.get(), link.c_str(), &counts);
    return {counts.clients, counts.calls, counts.refusals, counts.probes};
  }

 private:
  explicit Server(weft_rpc_server* handle) noexcept : handle_(handle) {}

  template <class Request, class Reply, class Handler>
  static void run(Handler& handler, Deferred<Reply>& call, const void* body, std::size_t length) {
    std::optional<Request> request = detail::decode<Request>(body, length);
    if (!request) return call.end(WEFT_INVALID, "the request is not of the type that the method takes");
    if constexpr (std::invocable<Handler&, Request>) {
      call.reply(handler(std::move(*request)));
    } else if constexpr (std::invocable<Handler&, Request, const Call&>) {
      call.reply(handler(std::move(*request), static_cast<const Call&>(call)));
    } else {
      handler(std::move(*request), std::move(call));
    }
  }

  template <class Request, class Reply, class Handler>
  static void enter(void* state, weft_rpc_incoming* handle, const void* body, std::size_t length) noexcept {
    Deferred<Reply> call(handle);
#ifdef __cpp_exceptions
    try {
      run<Request>(*static_cast<Handler*>(state), call, body, length);
    } catch (const std::exception& error) {
      call.end(WEFT_FAILED, error.what());
    } catch (...) {
      call.end(WEFT_FAILED, "the handler has thrown an exception");
    }
#else
    run<Request>(*static_cast<Handler*>(state), call, body, length);
#endif
  }

  std::unique_ptr<weft_rpc_server, detail::Releaser<weft_rpc_close_server>> handle_;
};

}  // namespace weft::inline v1::rpc
