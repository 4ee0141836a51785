#pragma once

#include <pthread.h>

#include <map>
#include <mutex>

#include "rpc/spares.hpp"
#include "rpc/station.hpp"

namespace weft::rpc {

class Server;
struct Caller;

struct Handler {
  void (*run)(void* state, weft_rpc_incoming* call, const void* body, std::size_t length);
  std::unique_ptr<void, void (*)(void*)> state;
};

}  // namespace weft::rpc

/// A call, from when it is taken in until it is answered.
struct weft_rpc_incoming {  // NOLINT(readability-identifier-naming): the ABI names it.
  /// For any thread.
  [[nodiscard]] weft::Duration time_left() const noexcept;

  weft::rpc::Server* server;
  weft::rpc::Caller* caller;  ///< Null once it has gone.
  const weft::rpc::Handler* handler;
  std::uint32_t number;
  weft::Instant deadline;
  std::atomic<bool> is_cancelled;
  weft::rpc::Bulk bulk;
  weft::Blob letter;
  weft::Bytes body;
  weft::Hook<weft_rpc_incoming> queue_hook;
  weft::Hook<weft_rpc_incoming> caller_hook;
};

namespace weft::rpc {

using Incoming = weft_rpc_incoming;

/// Takes calls into one bounded queue, from which its threads run them. A thread with nothing to run turns
/// the engine, so a call runs on the thread that has read it. The public functions enter the engine
/// themselves.
class Server final : public Station {
 public:
  [[nodiscard]] static Result<Server*> listen(std::string_view address, const weft_rpc_options& given);

  [[nodiscard]] Result<> serve(std::string_view method, Handler handler);
  [[nodiscard]] Result<> start();
  void stop(Duration grace);

  [[nodiscard]] const std::string& address() const noexcept { return address_; }
  void count(std::string_view link, weft_rpc_counts& sum);

  /// These return the ABI's code.
  int move_bulk(Incoming& call, fabric::Access::Kind kind, std::uint64_t offset, fabric::Buffer memory);
  void reply(Incoming& call, int error, Bytes body) noexcept;

 private:
  Server(joining::Standalone own, StationOptions options);
  ~Server() override = default;

  std::unique_ptr<Contact> on_stranger(fabric::PeerId peer) override;
  bool admits(Contact& from, Head head, std::size_t size) override;
  void on_letter(Contact& from, Head head, Blob& letter) override;
  void on_gone(Contact& contact, const Error& cause) override;

  void on_request(Caller& caller, std::uint32_t number, Blob& letter);
  void refuse(Caller& caller, std::uint32_t number, int error, std::string_view why);
  void send_failure(Caller& caller, std::uint32_t number, int error, std::string_view why);
  void answer(Incoming& call, int error, Bytes body) noexcept;
  void work();

  std::string address_;
  std::map<std::string, Handler, std::less<>> handlers_;
  std::map<std::string_view, weft_rpc_counts> counts_;  // By link.

  Spares<Incoming> spares_;
  List<Incoming, &Incoming::queue_hook> queue_;
  std::size_t unanswered_ = 0;
  bool is_stopping_ = false;
  bool are_threads_dismissed_ = false;

  std::mutex life_mutex_;  // For start() and stop(), and what follows.
  bool has_started_ = false;
  std::vector<pthread_t> threads_;
};

}  // namespace weft::rpc
