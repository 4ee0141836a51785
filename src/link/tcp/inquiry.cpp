#include "link/tcp/inquiry.hpp"

#include <poll.h>

#include "link/greeter.hpp"

namespace weft::link::tcp {
namespace {

// The owner's part is never called: no connection comes of an inquiry.
struct Inquirer final : Owner, Greeter::Host {
  Receiver* on_connection(EngineId /*remote*/, Connection& /*connection*/, bool /*we_dialled*/) override {
    return nullptr;
  }
  void on_dial_failed(EngineId /*remote*/, Error cause) override { answer = Failure(std::move(cause)); }
  void on_greeted(Greeter::Greeted greeted) override { answer = std::move(greeted.card); }
  void on_greeting_failed(EngineId dialled, Error cause) override {
    on_dial_failed(dialled, std::move(cause));
  }

  std::optional<Result<Blob>> answer;
};

}  // namespace

Result<Blob> inquire(const net::Endpoint& endpoint, const Key& key, Duration limit) {
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  Inquirer inquirer;
  Greeter greeter({inquirer, *poller, Handshake::nobody, key}, {}, inquirer);
  const Result<> called = start_connecting(endpoint).and_then(
      [&](Fd socket) { return greeter.call(std::move(socket), Handshake::nobody); });
  if (!called) return Failure(called.error());

  for (const Instant deadline = real_clock().now() + limit; !inquirer.answer; poller->dispatch()) {
    const Duration left = deadline - real_clock().now();
    if (left <= Duration::zero()) return fail(Errc::unreachable, "it does not answer");
    pollfd request{.fd = poller->fd(), .events = POLLIN};
    const timespec timeout = to_timespec(left);
    ::ppoll(&request, 1, &timeout, nullptr);
  }
  return std::move(*inquirer.answer);
}

}  // namespace weft::link::tcp
