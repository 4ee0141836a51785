#pragma once

#include <map>

#include "rpc/spares.hpp"
#include "rpc/station.hpp"

namespace weft::rpc {

class Client;
struct Channel;
struct Backlog;

}  // namespace weft::rpc

/// A call, for as long as the program holds it. As an operation, it is done when the call is.
struct weft_rpc_pending
    : weft::fabric::Operation {  // NOLINT(readability-identifier-naming): the ABI names it.
  weft::rpc::Client* client;
  std::string method;
  weft::Duration timeout;
  weft::Instant deadline;
  weft::rpc::Bulk bulk;
  std::size_t body_size;
  weft::Blob letter;  ///< The request until it is sent, and the reply in the end.

  // Until it is done, it either waits or has been sent.
  weft::rpc::Backlog* waits_in;
  weft::Hook<weft_rpc_pending> hook;
  weft::rpc::Channel* sent_on;
  std::uint32_t number;

  int error;
  std::string explanation;
  void (*callback)(void*);
  void* callback_state;
};

namespace weft::rpc {

using Pending = weft_rpc_pending;

/// Calls that have not been sent.
struct Backlog {
  List<Pending, &Pending::hook> calls;
  std::size_t size = 0;
};

/// Keeps a channel to each server in use. The public functions enter the engine themselves.
class Client final : public Station {
 public:
  [[nodiscard]] static Result<Client*> open(const weft_rpc_options& given);
  void close();

  [[nodiscard]] std::string_view link_to(std::string_view address);

  [[nodiscard]] Pending& start(const weft_rpc_request& request);
  void progress();
  void wait(const Pending& call);
  /// False if the call is done.
  [[nodiscard]] bool notify(Pending& call, void (*callback)(void*), void* state) noexcept;
  void cancel(Pending& call);
  void free(Pending& call) noexcept;

 private:
  /// What an address stands for. Several may lead to one channel.
  struct Route : joining::Dial {
    Client* client;
    std::string_view address;
    Channel* channel = nullptr;  ///< Null while dialling.
    Backlog backlog;
  };

  using Station::Station;
  ~Client() override = default;

  bool admits(Contact& from, Head head, std::size_t size) override;
  void on_letter(Contact& from, Head head, Blob& letter) override;
  void on_gone(Contact& contact, const Error& cause) override;
  void on_time(Instant time) override;

  void prepare(Pending& call, const weft_rpc_request& request);
  void submit(Pending& call, std::string_view address);
  Route& route_to(std::string_view address);
  void on_dialled(Route& route);
  void send_waiting(Channel& channel);
  void send_request(Channel& channel, Pending& call, Duration time_left);
  void on_answer(Channel& channel, Head head, Blob& letter);

  /// `visit(call, address, channel)`, where the channel is null while dialling. It may finish the call.
  template <class Visitor>
  void for_each_call(const Visitor& visit);
  void give_up(Pending& call);
  void fail_call(Pending& call, int error, std::string_view address, std::string_view cause);
  void finish(Pending& call, int error) noexcept;

  std::map<std::string, Route, std::less<>> routes_;
  Spares<Pending> spares_;
  bool is_closing_ = false;
};

}  // namespace weft::rpc
