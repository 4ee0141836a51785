#pragma once

#include "fabric/engine.hpp"
#include "sim/message.hpp"
#include "sim/network.hpp"

namespace weft::sim {

struct ClusterOptions {
  int engines = 2;
  std::uint64_t seed = 1;
  /// The credit is what each engine holds for each peer.
  link::Capabilities can{.max_frame = 256, .eager_limit = 1024, .eager_credit = 4096};
  Weather weather;
  fabric::Route first_route = fabric::Route::shared_copy;  ///< The one with the most ways to go wrong.
  /// If set, engine i has these links instead. Cluster::settle() cannot tell when real ones are at rest.
  std::function<std::vector<fabric::LinkMaker>(int index)> links_of;
};

/// Options with every capability and all the weather drawn from the seed.
[[nodiscard]] ClusterOptions random_options(int engines, std::uint64_t seed);

struct SendOptions {
  std::size_t size = 8;
  std::uint64_t tag = 0;
  std::uint64_t context = 0;
  fabric::SendMode mode = fabric::SendMode::standard;
  Spread spread = Spread::contiguous;
  bool may_skip_queue = false;  ///< Use Engine::try_send() if it will.
};

struct ReceiveOptions {
  std::size_t size = 8;
  std::uint64_t tag = 0;
  std::uint64_t context = 0;
  std::uint64_t ignore = 0;
  Spread spread = Spread::contiguous;
  /// By default the source, or nobody if that is a wildcard.
  std::optional<fabric::PeerId> depends_on;
  fabric::Arrival* claimed = nullptr;
};

/// Engines on one simulated network, in one thread: nothing happens but in a call on the cluster.
/// Engine i is peer i to all, and the source of its messages. It reaches itself by the self link.
class Cluster : Pinned {
 public:
  explicit Cluster(const ClusterOptions& options = {});

  [[nodiscard]] static fabric::PeerId peer(int index) noexcept { return fabric::PeerId(index); }
  [[nodiscard]] static EngineId id(int index) noexcept { return EngineId(index + 1); }

  [[nodiscard]] int size() const noexcept { return static_cast<int>(engines_.size()); }
  /// One thread needs no entry. Never wait on the engine: nothing would turn the others.
  [[nodiscard]] fabric::Engine& operator[](int index) const { return *engines_.at(index); }
  [[nodiscard]] Network& network() noexcept { return network_; }

  /// The cluster keeps the operations.
  Sent& send(int from, int to, const SendOptions& options = {});
  Received& receive(int at, int source, const ReceiveOptions& options = {});
  [[nodiscard]] const std::deque<Sent>& sends() const noexcept { return sends_; }
  [[nodiscard]] const std::deque<Received>& receives() const noexcept { return receives_; }

  /// Gives one engine a turn, and moves the clock a tick. Returns whether the engine did anything.
  bool turn(int index);
  /// The same, for an engine chosen at random.
  void step();
  /// Runs until nothing more happens, whatever time passes. Throws if that never comes.
  void settle();
  /// Makes two engines' connection, and settles.
  void connect(int one, int other);

  /// Its pending operations fail, and its peers see a death.
  void kill(int index) { engines_.at(index).reset(); }
  [[nodiscard]] bool is_alive(int index) const { return engines_.at(index) != nullptr; }
  /// Starts an orderly close, which its turns carry on.
  void close(int index);
  [[nodiscard]] bool has_closed(int index) const { return stages_.at(index) == Stage::closed; }

 private:
  enum class Stage : std::uint8_t { open, closing, closed };

  bool turn_in_no_time(int index);

  Network network_;
  std::deque<Sent> sends_;
  std::deque<Received> receives_;
  std::vector<std::unique_ptr<fabric::Engine>> engines_;  // After all that their destructors touch.
  std::vector<Stage> stages_;
};

}  // namespace weft::sim
