#include "cli/bench/traffic.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::cli {

using fabric::Buffer;
using fabric::Delivery;

std::size_t Drill::window() const noexcept {
  if (kind != Kind::stream) return 1;
  return std::clamp<std::size_t>(4 * mib / std::max<std::size_t>(size, 1), 1, widest_window);
}

Result<Duration> Traffic::lead(const Drill& drill) {
  send_control(bytes_of(drill));
  prepare(drill);
  receive_control({});

  const Instant start = real_clock().now();
  for (std::uint64_t round = 0; round < drill.rounds && state_; ++round) {
    send_burst(drill, drill.window());
    if (drill.kind == Drill::Kind::ping_pong) {
      receive_burst(drill, 1);
    } else {
      receive_control({});
    }
  }
  return state_.map([&] { return real_clock().now() - start; });
}

Result<> Traffic::follow() {
  for (Drill drill{.kind = Drill::Kind::ping_pong}; drill.kind != Drill::Kind::stop && state_;) {
    receive_control(std::as_writable_bytes(std::span(&drill, 1)));
    if (!state_) break;
    prepare(drill);
    send_control({});

    for (std::uint64_t round = 0; round < drill.rounds && state_; ++round) {
      receive_burst(drill, drill.window());
      if (!state_) break;
      if (drill.kind == Drill::Kind::ping_pong) {
        send_burst(drill, 1);
      } else {
        send_control({});
      }
    }
  }
  return state_;
}

void Traffic::prepare(const Drill& drill) {
  outgoing_.resize(drill.size * drill.window());
  incoming_.resize(drill.size * drill.window());
}

void Traffic::send_burst(const Drill& drill, std::size_t count) {
  for (std::size_t slot = 0; slot < count; ++slot) {
    const MutableBytes message = MutableBytes(outgoing_).subspan(slot * drill.size, drill.size);
    write_pattern(message, ++sent_, drill.coverage);
    start_send(slot, message, count == 1 ? Delivery::now : Delivery::may_gather);
  }
  for (std::size_t slot = 0; slot < count; ++slot) finish(sends_[slot]);
}

void Traffic::receive_burst(const Drill& drill, std::size_t count) {
  const auto message = [&](std::size_t slot) {
    return MutableBytes(incoming_).subspan(slot * drill.size, drill.size);
  };
  for (std::size_t slot = 0; slot < count; ++slot) start_receive(slot, message(slot));
  for (std::size_t slot = 0; slot < count; ++slot) {
    finish(receives_[slot]);
    const bool right = holds_pattern(message(slot), ++received_, drill.coverage) &&
                       receives_[slot].message.size == drill.size;
    if (!right && state_)
      state_ = fail(Errc::bad_frame, fmt::format("a message of {} bytes came with wrong data", drill.size));
  }
}

void Traffic::send_control(Bytes bytes) {
  start_send(0, bytes, Delivery::now);
  finish(sends_[0]);
}

void Traffic::receive_control(MutableBytes bytes) {
  start_receive(0, bytes);
  finish(receives_[0]);
}

void Traffic::start_send(std::size_t slot, Bytes bytes, Delivery delivery) {
  const Buffer data = Buffer::of(bytes.data(), bytes.size());
  if (engine_.try_send(peer_, {}, data, delivery)) return;
  sends_[slot].data = data;
  sends_[slot].peer = peer_;
  engine_.post(sends_[slot], delivery);
}

void Traffic::start_receive(std::size_t slot, MutableBytes bytes) {
  receives_[slot].data = Buffer::of(bytes.data(), bytes.size());
  receives_[slot].depends_on = peer_;
  engine_.post(receives_[slot]);
}

void Traffic::finish(const fabric::Operation& operation) {
  engine_.wait(entry_, operation);
  if (operation.outcome == Errc::ok || !state_) return;
  const Error cause = engine_.failure_of(peer_);
  state_ = cause.code == Errc::ok ? fail(operation.outcome, "a message came with a wrong size")
                                  : fail(cause.code, "the other rank is lost: " + cause.message);
}

}  // namespace weft::cli
