#pragma once

#include <bit>

#include "dat/finder.hpp"
#include "dat/memory.hpp"
#include "dat/wire.hpp"

namespace weft::dat {

class Endpoint;

/// Checks what a program gives as private data. `position` is that of the size among its arguments.
[[nodiscard]] Bytes private_data_of(DAT_COUNT size, const void* data, int position);

/// One end of a connection, from the request to the last signal. Any number share the engine's one peer.
/// It outlives its endpoint until the other end has had its last word, so that no message is left behind.
class Connection final : public std::enable_shared_from_this<Connection>, Finder::Client, Pinned {
 public:
  explicit Connection(Station& station);
  ~Connection() override;

  static void call(Endpoint& endpoint, const net::Endpoint& host, DAT_CONN_QUAL qualifier,
                   DAT_TIMEOUT timeout, Bytes data);
  /// For a request that has come, which must then be accepted or turned down.
  void ring(const fabric::Address& caller, const Terminal& far);
  void accept(Endpoint& endpoint, Bytes data);
  void turn_down(Signal signal, Bytes data = {});
  /// The caller has heard that it was accepted.
  void note_ready() {
    if (stage_ == Stage::accepted) [[unlikely]]
      establish({});
  }

  void disconnect(bool is_graceful);
  /// After a transfer has failed.
  void break_off() { end(DAT_CONNECTION_EVENT_BROKEN, Signal::broken); }
  /// Takes the steps towards the end that have become possible.
  void wind_down();
  /// Once the endpoint is disconnected.
  void detach() noexcept { endpoint_ = nullptr; }

  /// Null until the other end has said what the context means. The requests then advance.
  [[nodiscard]] const FarWindow* find_window(DAT_RMR_CONTEXT context);
  [[nodiscard]] fabric::Envelope envelope_for(Label label) const noexcept {
    return {far_.inbox, std::bit_cast<std::uint64_t>(label), static_cast<std::int32_t>(far_.number)};
  }

  [[nodiscard]] std::int32_t number() const noexcept { return number_; }
  [[nodiscard]] fabric::PeerId peer() const noexcept { return peer_; }
  [[nodiscard]] Endpoint* endpoint() const noexcept { return endpoint_; }
  [[nodiscard]] bool is_established() const noexcept { return stage_ == Stage::established; }
  [[nodiscard]] bool is_ending() const noexcept { return ending_.has_value(); }
  [[nodiscard]] bool has_stopped_receiving() const noexcept { return has_stopped_receiving_; }

  HostAddress far_host;
  DAT_PORT_QUAL own_qualifier = 0;
  DAT_PORT_QUAL far_qualifier = 0;
  /// Ours until the request has gone, and then the other end's.
  Blob private_data;

 private:
  enum class Stage : std::uint8_t { finding, calling, ringing, accepted, established };
  static constexpr std::size_t longest_signal = 2 * most_private_data;

  void on_found(const fabric::Address& address) override;
  void on_given_up(DAT_EVENT_NUMBER event) override { end(event); }

  void attach(Endpoint& endpoint, DAT_EP_STATE state);
  void establish(MutableBytes data);
  void end(DAT_EVENT_NUMBER event, Signal last_word = Signal::goodbye);
  void report(DAT_EVENT_NUMBER event, MutableBytes data) const;

  void say(Signal signal, Bytes data = {});
  void listen();
  void on_signal();
  void on_accepted(WireReader& in);
  void on_answer(WireReader& in);
  void on_last_word(Signal signal, WireReader& in);
  void on_peer_ended();

  Station& station_;
  const std::int32_t number_;
  Stage stage_ = Stage::finding;
  Endpoint* endpoint_ = nullptr;
  fabric::PeerId peer_ = fabric::no_peer;
  std::uint64_t inbox_ = 0;
  Terminal far_{};
  std::optional<Finder> finder_;

  std::unordered_map<DAT_RMR_CONTEXT, FarWindow> far_windows_;
  bool awaits_answer_ = false;

  std::optional<DAT_EVENT_NUMBER> ending_;
  Signal last_word_ = Signal::goodbye;
  bool is_graceful_ = false;
  bool has_said_last_word_ = false;
  bool has_heard_last_word_ = false;
  bool has_stopped_receiving_ = false;

  std::shared_ptr<Connection> self_while_listening_;
  Reporting<fabric::Receive, Connection> listener_;
  std::array<std::byte, longest_signal> heard_;
};

}  // namespace weft::dat
