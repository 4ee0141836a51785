#pragma once

#include "link/verbs/sender.hpp"
#include "link/verbs/transfers.hpp"

namespace weft::link::verbs {

/// Frames, bodies and native accesses, over one queue pair after another. Nothing is lost or doubled when a
/// pair is replaced. The receiver reads a body from where it lies, so neither processor copies it.
class VerbsConnection final : public Connection, Client {
 public:
  /// Whoever finds the connection its queue pairs. Each call may come from inside a call on the connection.
  class Keeper {
   public:
    virtual ~Keeper() = default;
    /// Call settle() in this poll or the next, and flush() in any flush before that.
    virtual void settle_soon() noexcept = 0;
    virtual void on_trouble(Error cause) = 0;
    virtual void on_probe() = 0;
    virtual void on_welcome() = 0;
    /// Call stop(), and tell the receiver.
    virtual void on_finished(Error cause) = 0;
    /// Call stop(), and tell nobody.
    virtual void on_dropped() noexcept = 0;
  };

  /// What the two ends have settled on, for good.
  struct Terms {
    Capabilities capabilities;
    Limits limits;
    Directory::Place their_directory;
  };

  /// `hub` must have a seat.
  VerbsConnection(Adapter& adapter, Hub& hub, Keeper& keeper, const Terms& terms);
  ~VerbsConnection() override;

  [[nodiscard]] Result<> allocate();
  [[nodiscard]] const Limits& limits() const noexcept { return limits_; }

  // A pair's life: it is made, told how far the peer had got, connected, and sends one probe. Once the peer's
  // probe has come too, it carries traffic.
  [[nodiscard]] Result<QueuePair*> make_pair();
  [[nodiscard]] std::uint32_t arrived() const noexcept { return arrived_; }
  [[nodiscard]] bool resume_after(std::uint32_t arrived) noexcept { return sender_.resume_after(arrived); }
  void send_probe() noexcept;
  void discard_pair() noexcept;
  /// Changes only with work that the next pair will not have to repeat.
  [[nodiscard]] std::uint64_t progress() const noexcept {
    return transfers_.bytes_done() + sender_.consumed() + arrived_;
  }

  void open(Receiver& receiver, bool sends_welcome) noexcept;
  /// The device and the receiver hear no more of us.
  void stop() noexcept;
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }
  /// Delivers all that the device has for us.
  void catch_up() { hub_.drain(); }
  /// Posts what is waiting, and reports the transfers that have finished. Returns whether any had.
  bool settle();

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(Delivery delivery) noexcept override;
  void flush() noexcept override;
  bool send_body(Bytes frame, Bytes body) noexcept override;
  [[nodiscard]] bool holds_body() const noexcept override { return sender_.holds_body(); }
  [[nodiscard]] std::size_t most_bodies_held() const noexcept override { return sender_.most_bodies_held(); }
  bool start_native(const NativeAccess& access) noexcept override;
  void close() noexcept override;
  void drop() noexcept override { keeper_.on_dropped(); }

 private:
  struct Held {
    Receives::Slot* slot;
    std::uint32_t size;
  };

  void on_completion(const ibv_wc& completion) override;
  void on_message(Receives::Slot& slot, std::uint32_t size);
  void deliver();
  bool report();
  void post() noexcept;
  [[nodiscard]] bool take(Kind kind, Bytes content);
  [[nodiscard]] bool take_frames(Bytes frames);
  [[nodiscard]] bool take_body(Bytes content);
  [[nodiscard]] bool take_piece(Bytes piece);
  void consume() noexcept;
  void widen_window() noexcept;
  void finish_if_closed();
  void reject();

  Adapter& adapter_;
  Hub& hub_;
  Keeper& keeper_;
  const Limits limits_;
  Receiver* receiver_ = nullptr;
  std::optional<Receives> own_receives_;
  Receives& receives_;
  Receipt receipt_;
  Sender sender_;
  Transfers transfers_;
  std::unique_ptr<QueuePair> pair_;
  QueuePair* proven_pair_ = nullptr;
  bool pair_has_failed_ = false;

  Ring<Held> held_;  // From receipt_.consumed up to arrived_. They wait only behind a body.
  std::uint32_t arrived_ = 0;
  bool is_reading_body_ = false;
  MutableBytes unfilled_;  // Of a body that comes in pieces.
  bool may_widen_ = true;
  bool is_gathering_ = false;
  bool is_closing_ = false;
  bool has_heard_last_ = false;
  bool is_stopped_ = false;
};

}  // namespace weft::link::verbs
