#pragma once

#include <optional>

#include "sim/sim_connection.hpp"

namespace weft::sim {

/// One engine's place on a Network. A call takes a random while each way, and uses the real handshake.
class SimLink final : public link::Link, public Watcher {
 public:
  SimLink(Network& network, const link::Context& context, const link::Capabilities& capabilities, Fd alarm);
  ~SimLink() override;

  [[nodiscard]] std::string_view name() const noexcept override { return "sim"; }
  [[nodiscard]] link::Capabilities capabilities() const noexcept override { return capabilities_; }
  [[nodiscard]] Blob address() const override { return {}; }
  [[nodiscard]] bool may_reach(Bytes /*address*/) const override { return true; }
  Result<> dial(EngineId remote, Bytes address) override;
  std::uint64_t register_memory(MutableBytes memory, bool is_writable) override;
  void deregister_memory(std::uint64_t key) noexcept override { network_.registrations_.erase(key); }
  bool poll() override;
  void flush() noexcept override;
  void arm(bool wants_room) noexcept override;
  void disarm() noexcept override { is_armed_ = false; }

  /// Makes the poller readable, if armed.
  void nudge() noexcept;
  /// Throws if there is none.
  [[nodiscard]] SimConnection& connection_to(EngineId remote) const;

 private:
  struct Call {
    Instant due;
    EngineId caller;
  };
  struct Answer {
    Instant due;
    EngineId dialled;
    Result<std::unique_ptr<SimConnection>> connection;
  };

  void on_ready(int fd) override;
  template <class Event>
  std::optional<Event> take_due(std::vector<Event>& events);
  void answer(EngineId caller, Result<std::unique_ptr<SimConnection>> connection);
  Result<std::unique_ptr<SimConnection>> accept(const SimLink& caller);
  bool adopt(std::unique_ptr<SimConnection> connection, bool we_dialled);

  Network& network_;
  link::Context context_;
  link::Capabilities capabilities_;
  Fd alarm_;
  bool is_armed_ = false;
  std::vector<Call> calls_;
  std::vector<Answer> answers_;
  std::vector<std::unique_ptr<SimConnection>> connections_;  // Ended ones stay, to catch a late use.
};

}  // namespace weft::sim
