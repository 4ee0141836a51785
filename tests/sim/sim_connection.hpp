#pragma once

#include "sim/native_queue.hpp"

namespace weft::sim {

/// As harsh as the contract of a link allows. Each frame has an allocation of its own, for AddressSanitizer.
class SimConnection final : public link::Connection {
 public:
  struct Route {
    EngineId self;
    EngineId remote;
    std::shared_ptr<Wire> out;
    std::shared_ptr<Wire> in;

    [[nodiscard]] Route reversed() const { return {remote, self, in, out}; }
  };

  SimConnection(Network& network, const link::Capabilities& agreed, Route route)
      : Connection(agreed), network_(network), route_(std::move(route)), natives_(network, route_.remote) {}
  ~SimConnection() override { drop(); }

  void open(link::Receiver& receiver) noexcept { receiver_ = &receiver; }

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(link::Delivery delivery) noexcept override;
  void flush() noexcept override;
  bool send_body(Bytes frame, Bytes body) noexcept override;
  [[nodiscard]] bool holds_body() const noexcept override;
  void skip_body() noexcept override { landing_ = nullptr; }
  bool copy_bodies(Bytes memory) noexcept override;
  bool copy_from(std::uint64_t address, MutableBytes to) noexcept override;
  bool copy_to(std::uint64_t address, Bytes from) noexcept override;
  bool start_native(const link::NativeAccess& access) noexcept override;
  bool share(std::uint64_t name, const Fd& memory) noexcept override;
  void close() noexcept override;
  void drop() noexcept override;

  /// Whether there is room or not.
  void put(Wire::Item item);
  /// Hands over what is due. Returns whether that was anything.
  bool deliver();

  [[nodiscard]] bool has_news() const noexcept {
    return !route_.in->items.empty() || route_.in->is_shut || natives_.size() != 0;
  }
  [[nodiscard]] bool has_ended() const noexcept { return route_.out->is_dropped; }
  [[nodiscard]] EngineId remote() const noexcept { return route_.remote; }

 private:
  bool is_full() noexcept;
  void deliver_first();
  std::size_t allow_copy(std::uint64_t address, std::size_t size, std::size_t& allowance) const noexcept;

  Network& network_;
  Route route_;
  NativeQueue natives_;
  link::Receiver* receiver_ = nullptr;
  Blob reserved_;
  std::optional<std::byte*> landing_;  // Where the body of the first item goes, once the receiver has said.
};

}  // namespace weft::sim
