#pragma once

#include <deque>
#include <functional>
#include <map>

#include "link/link.hpp"
#include "sim/dice.hpp"

namespace weft::sim {

using link::EngineId;

/// No direct copy reaches this address, or any above it.
inline constexpr std::uint64_t bad_address = std::uint64_t{1} << 63;

class FakeClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const noexcept override { return now_; }
  void advance(Duration by) noexcept { now_ += by; }

 private:
  Instant now_;
};

/// How the network behaves. A test may change it at any time.
struct Weather {
  std::uint64_t longest_delay = 3;    ///< In ticks.
  std::size_t room = 8;               ///< How many frames may be under way in one direction.
  std::uint64_t refusal_percent = 0;  ///< How often a link that has room says that it is full.
  /// Direct copies move this many more bytes, and then fail, even in mid-copy.
  std::size_t readable_bytes = SIZE_MAX;
  std::size_t writable_bytes = SIZE_MAX;
};

/// The bytes that have gone each way, so that a test can tell which path a message took.
struct Traffic {
  std::size_t in_frames = 0;
  std::size_t in_bodies = 0;
  std::size_t read_directly = 0;
  std::size_t written_directly = 0;
  std::size_t put_natively = 0;
  std::size_t got_natively = 0;
  std::size_t updated_natively = 0;
};

/// One direction of a connection.
struct Wire {
  struct Item {
    Instant due;
    Blob frame;
    Bytes body;  ///< Read only when it lands, so a sender that lets go too early is found out.
    Fd memory;
    std::uint64_t name = 0;
    Blob copy;  ///< Of the body, once its sender has taken that back.
  };

  std::deque<Item> items;
  std::size_t gathered = 0;  ///< So many at the back wait for a flush.
  bool is_shut = false;      ///< No more will come.
  bool is_dropped = false;   ///< By its sender.
};

/// Joins simulated links in one thread. All that happens follows from the seed and the order of calls.
/// Destroying a link is its owner's death: any tail of what it had sent may be lost.
class Network : Pinned {
 public:
  static constexpr Duration tick = std::chrono::milliseconds(1);

  explicit Network(std::uint64_t seed, const Weather& at_first = {}) : weather(at_first), dice(seed) {}

  /// The credit comes from the context, as for any link. The network must outlive the link.
  [[nodiscard]] Result<std::unique_ptr<link::Link>> make_link(const link::Context& context,
                                                              link::Capabilities capabilities);

  /// Sends any bytes, as if `from` had. The two must be connected, and `body` must stay alive.
  void inject(EngineId from, EngineId to, Bytes frame, Bytes body = {});

  Weather weather;
  Traffic traffic;
  FakeClock clock;
  Dice dice;
  /// Sees every frame as it is sent.
  std::function<void(EngineId from, EngineId to, Bytes frame)> tap;
  /// Counts all that links do or put off. While it stands still and the clock moves, the network is at rest.
  std::uint64_t events = 0;

 private:
  friend class SimLink;
  friend class SimConnection;
  friend class NativeQueue;

  [[nodiscard]] Instant after_a_delay() noexcept;
  void nudge(EngineId engine);

  struct Registration {
    EngineId owner;
    MutableBytes memory;
    bool is_writable;
  };

  std::map<EngineId, class SimLink*> links_;
  std::map<std::uint64_t, Registration> registrations_;
};

}  // namespace weft::sim
