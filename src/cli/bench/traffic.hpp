#pragma once

#include <array>

#include "cli/bench/pattern.hpp"
#include "fabric/engine.hpp"

namespace weft::cli {

/// What the leader tells the follower to do next.
struct Drill {
  enum class Kind : std::uint8_t { stop, ping_pong, stream };

  std::uint64_t size;
  std::uint64_t rounds;
  Kind kind;
  Coverage coverage;

  /// A stream sends this many messages, then waits for an answer.
  [[nodiscard]] std::size_t window() const noexcept;

  static constexpr std::size_t widest_window = 64;
};

/// One side of the benchmark's messages. The first failure sticks, and ends every loop.
class Traffic {
 public:
  Traffic(fabric::Engine& engine, fabric::Entry& entry, fabric::PeerId peer) noexcept
      : engine_(engine), entry_(entry), peer_(peer) {}

  /// Has the follower do its side, and returns how long ours took.
  [[nodiscard]] Result<Duration> lead(const Drill& drill);
  /// Until told to stop.
  [[nodiscard]] Result<> follow();

 private:
  void prepare(const Drill& drill);
  void send_burst(const Drill& drill, std::size_t count);
  void receive_burst(const Drill& drill, std::size_t count);
  void send_control(Bytes bytes);
  void receive_control(MutableBytes bytes);

  void start_send(std::size_t slot, Bytes bytes, fabric::Delivery delivery);
  void start_receive(std::size_t slot, MutableBytes bytes);
  void finish(const fabric::Operation& operation);

  fabric::Engine& engine_;
  fabric::Entry& entry_;
  fabric::PeerId peer_;
  std::array<fabric::Send, Drill::widest_window> sends_{};
  std::array<fabric::Receive, Drill::widest_window> receives_{};
  Blob outgoing_;
  Blob incoming_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  Result<> state_;
};

}  // namespace weft::cli
