#pragma once

#include <bitset>
#include <functional>

#include "link/link.hpp"
#include "link/proxy/tube.hpp"

namespace weft::link::proxy {

/// What one of the host's links has carried for a client. Any thread may read it.
struct Tally {
  std::atomic<std::uint64_t> connections;  ///< Open now.
  std::atomic<std::uint64_t> sent;
  std::atomic<std::uint64_t> received;
};

class Relay;

/// What the relays of one client share.
struct Commons {
  Tube tube;
  /// Hands the relays all that the client has sent so far.
  std::function<void()> hear_client;
  std::bitset<segment_count> lent;  ///< The segments that the client has yet to release.
  std::vector<Relay*> unsettled;    ///< Those that hold something of the client's, or have ended.
};

/// Joins one connection of a host's link to its client.
class Relay final : public Receiver, Pinned {
 public:
  Relay(Commons& commons, ConnectionId id, Connection& connection, Tally& tally);
  ~Relay() override { --tally_.connections; }

  /// A frame, a body, a close or a drop. False if the client has broken the protocol.
  [[nodiscard]] bool take(const Record& record, Bytes content);
  /// Passes on what had to wait, and gives the client credit. Returns whether anything happened.
  bool settle();
  /// Whether the agent may take the relay off its `unsettled` list, which it then must.
  [[nodiscard]] bool leave_unsettled() noexcept;

  [[nodiscard]] ConnectionId id() const noexcept { return id_; }
  [[nodiscard]] bool has_ended() const noexcept { return connection_ == nullptr; }

  /// The peer and its key, if that is another than the client's.
  std::optional<std::pair<EngineId, Key>> other_key;

 private:
  void on_frame(Bytes frame) override;
  std::byte* on_body(Bytes frame, std::size_t size) override;
  void on_body_landed() override;
  void on_memory(std::uint64_t /*name*/, Fd /*memory*/) override {}  // No link between hosts shares any.
  bool will_close() override;
  void on_end(Error cause) override;

  bool pass_on(const Record& record, Bytes content) noexcept;
  bool give_credit() noexcept;
  void join_unsettled();

  Commons& commons_;
  ConnectionId id_;
  Connection* connection_;
  Tally& tally_;

  std::deque<Blob> backlog_;  // Records that the connection had no room for.
  std::size_t backlog_size_ = 0;
  std::uint32_t credit_owed_ = 0;
  std::size_t bodies_out_ = 0;
  bool is_closing_ = false;
  bool is_unsettled_ = false;

  Record landing_{Kind::body};
  Blob landing_content_;
};

}  // namespace weft::link::proxy
