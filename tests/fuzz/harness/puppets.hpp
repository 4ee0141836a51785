#pragma once

#include <deque>
#include <functional>

#include "base/poller.hpp"
#include "fuzz/harness/fuzzer.hpp"
#include "link/link.hpp"

// Stand-ins for what lies above and below the code under test. They hold it to the contract in link/link.hpp.
namespace weft::fuzz {

/// A connection whose other end is the fuzzer.
class PuppetConnection final : public link::Connection {
 public:
  struct Item {
    Blob frame;
    Bytes body;
    Blob copy;  ///< Of the body, once its sender has taken that back.
  };

  using Connection::Connection;

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(link::Delivery /*delivery*/) noexcept override {}
  bool send_body(Bytes frame, Bytes body) noexcept override;
  [[nodiscard]] bool holds_body() const noexcept override;
  void skip_body() noexcept override { landing_ = {}; }
  bool copy_bodies(Bytes memory) noexcept override;
  bool copy_from(std::uint64_t address, MutableBytes to) noexcept override;
  bool copy_to(std::uint64_t address, Bytes from) noexcept override;
  void close() noexcept override { is_closed_ = true; }
  void drop() noexcept override;

  // These do nothing once the connection has ended.
  void hear(Bytes frame);
  /// The body lands before whatever is heard next.
  void hear_body(Bytes frame, std::size_t size);
  void land();
  void hang_up();

  /// Empties the link, which is full after a few frames. Each body is copied.
  std::deque<Item> take_sent();

  link::Receiver* receiver = nullptr;

 private:
  std::deque<Item> sent_;
  std::optional<MutableBytes> landing_;
  bool is_closed_ = false;
};

/// A link that reaches nobody but the fuzzer.
class PuppetLink : public link::Link {
 public:
  PuppetLink(const link::Context& context, const link::Capabilities& can) : owner(context.owner), can_(can) {}

  [[nodiscard]] std::string_view name() const noexcept override { return "puppet"; }
  [[nodiscard]] link::Capabilities capabilities() const noexcept override { return can_; }
  [[nodiscard]] Blob address() const override { return Blob(1); }
  [[nodiscard]] bool may_reach(Bytes /*address*/) const override { return true; }
  Result<> dial(link::EngineId remote, Bytes address) override;
  bool poll() override { return on_poll && on_poll(); }

  PuppetConnection& connect(link::EngineId remote, bool we_dialled);

  link::Owner& owner;
  std::function<bool()> on_poll;
  std::deque<link::EngineId> dialled;
  std::deque<PuppetConnection> connections;

 private:
  link::Capabilities can_;
};

/// Takes all that a link delivers, and sends what it is told to.
class Sink final : public link::Receiver {
 public:
  explicit Sink(link::Connection& connection) noexcept : connection_(&connection) {}

  /// Each does nothing if the link is full, or the connection has ended. Sizes are cut to fit.
  void send(std::size_t size);
  void send_body(std::size_t size);
  void start_native(link::NativeAccess::Kind kind, std::uint64_t key, std::size_t size);
  void close();

  void on_frame(Bytes frame) override;
  std::byte* on_body(Bytes frame, std::size_t size) override;
  void on_body_landed() override;
  void on_memory(std::uint64_t /*name*/, Fd /*memory*/) override {}
  void on_end(Error cause) override;

  std::size_t frames_heard = 0;

 private:
  [[nodiscard]] bool may_send() const noexcept { return connection_ != nullptr && !is_closing_; }

  link::Connection* connection_;
  std::optional<Blob> landing_;
  std::deque<Blob> lent_;
  bool is_closing_ = false;
};

/// An owner that welcomes everybody.
struct Host final : link::Owner {
  [[nodiscard]] link::Context context(link::EngineId self) { return {*this, poller, self, {}, 1000}; }
  link::Receiver* on_connection(link::EngineId /*remote*/, link::Connection& connection,
                                bool /*we_dialled*/) override {
    return &sinks.emplace_back(connection);
  }
  void on_dial_failed(link::EngineId /*remote*/, Error /*cause*/) override {}

  Poller poller = Poller::open().value();
  std::deque<Sink> sinks;
};

/// Two connected, non-blocking sockets.
struct SocketPair {
  SocketPair();

  Fd ours;
  Fd theirs;
};

/// Sends what the socket takes at once.
void pour(const Fd& socket, Bytes bytes) noexcept;
/// All that has come.
Blob drain(const Fd& socket);

}  // namespace weft::fuzz
