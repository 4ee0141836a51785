#include "link/tcp/inquiry.hpp"

namespace weft::link::tcp {

Inquiry::Inquiry(Poller& poller, const Key& key, std::function<void(Result<Blob>)> on_answer)
    : on_answer_(std::move(on_answer)),
      greeter_({*this, poller, Handshake::nobody, key}, {}, *this),
      alarm_(poller, [this] { answer(fail(Errc::try_again, "it does not answer")); }) {}

Result<> Inquiry::start(const net::Endpoint& endpoint, Duration limit) {
  return alarm_.open()
      .and_then([&] { return net::start_connecting(endpoint); })
      .and_then([&](Fd socket) { return greeter_.call(std::move(socket), Handshake::nobody); })
      .map([&] { alarm_.ring_by(later(real_clock().now(), limit)); });
}

void Inquiry::answer(Result<Blob> card) {
  if (on_answer_) std::exchange(on_answer_, nullptr)(std::move(card));
}

}  // namespace weft::link::tcp
