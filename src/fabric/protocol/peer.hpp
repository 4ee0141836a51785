#pragma once

#include <map>

#include "fabric/protocol/inbox.hpp"
#include "fabric/remote/initiator.hpp"
#include "fabric/remote/responder.hpp"

namespace weft::fabric {

/// One other engine that this one has dealt with. It sorts that engine's frames, and is the one place
/// where things end: the first cause sticks, and fails all that depends on the peer.
class Peer final : public link::Receiver, Pinned {
 public:
  enum class State : std::uint8_t { connecting, open, closing, ended };

  Peer(Exchange& exchange, PeerId id)
      : outbox_(exchange),
        inbox_(exchange, outbox_, id),
        initiator_(exchange, outbox_),
        responder_(exchange, outbox_, inbox_, id),
        exchange_(exchange),
        id_(id) {}

  void open(link::Connection& connection, std::string_view link_name);
  void end(Error cause);

  /// Once ended: takes all that refers to it out of the exchange, so that it can be destroyed.
  void leave_no_trace() noexcept;

  /// Takes a step towards an orderly end, which comes when the state is `ended`. Call it after each progress.
  void wind_down();

  [[nodiscard]] Outbox& outbox() noexcept { return outbox_; }
  [[nodiscard]] Inbox& inbox() noexcept { return inbox_; }
  [[nodiscard]] Initiator& initiator() noexcept { return initiator_; }
  [[nodiscard]] Responder& responder() noexcept { return responder_; }
  [[nodiscard]] State state() const noexcept { return state_; }
  /// The code is `ok` while operations can still succeed.
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }
  /// Null unless open.
  [[nodiscard]] link::Connection* connection() const noexcept {
    return state_ == State::open ? connection_ : nullptr;
  }
  /// Empty if there never was a connection.
  [[nodiscard]] std::string_view link_name() const noexcept { return link_name_; }

  /// It is open, and nothing that has begun between us is unfinished. Offers and watches may be waiting.
  [[nodiscard]] bool is_quiet() const noexcept;
  /// While it is quiet: how many frames we have sent it, apart from short messages, pings and pongs.
  [[nodiscard]] std::uint64_t frames_of_work() const noexcept;

  [[nodiscard]] std::optional<Fd> take_memory(std::uint64_t name);

  void on_frame(Bytes frame) override;
  std::byte* on_body(Bytes frame, std::size_t size) override;
  void on_body_landed() override;
  void on_native_done(Errc outcome) override { initiator_.on_native_done(outcome); }
  void on_memory(std::uint64_t name, Fd memory) override;
  void on_end(Error cause) override;

 private:
  Errc dispatch(FrameKind kind, Bytes frame);
  Errc dispatch_control(const ControlFrame& frame);
  void reject(Errc reason, Bytes frame);
  void fail_operations(Error cause);

  Outbox outbox_;
  Inbox inbox_;
  Initiator initiator_;
  Responder responder_;
  State state_ = State::connecting;
  FrameKind landing_{};  // Of the frame whose body is coming.
  Exchange& exchange_;
  PeerId id_;
  link::Connection* connection_ = nullptr;
  std::string_view link_name_;
  Error failure_;
  std::map<std::uint64_t, Fd> shared_with_us_;
};

}  // namespace weft::fabric
