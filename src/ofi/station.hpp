#pragma once

#include <functional>

#include "base/alarm.hpp"
#include "base/key_file.hpp"
#include "fabric/engine.hpp"
#include "ofi/letters.hpp"

namespace weft::ofi {

using fabric::Entry;
using fabric::PeerId;

/// An engine that strangers may call, with its letters and its timer. All needs the engine held, unless it
/// says otherwise. The calls to a derived class come with it held, and in order with completions.
class Station : fabric::Referee {
 public:
  /// At exit. What has been sent is delivered, as if the program had closed its domains.
  static void close_all() noexcept;

  [[nodiscard]] fabric::Engine& engine() const noexcept { return *engine_; }
  [[nodiscard]] const UserKey& key() const noexcept { return key_; }
  /// The socket of the proxy that the engine goes through, or empty.
  [[nodiscard]] const std::string& proxy() const noexcept { return proxy_; }
  /// How long a silent host is waited for.
  [[nodiscard]] Duration patience() const noexcept { return patience_; }

  [[nodiscard]] PeerId add_peer(const fabric::Address& address);
  void mail(PeerId to, Subject subject, std::uint32_t addressee, Blob body = {});
  /// Nobody hears whether it arrives.
  void send(PeerId to, const fabric::Envelope& envelope, Blob body = {});
  /// Takes a message from Engine::claim().
  void discard(fabric::Arrival& message);
  void discard_all_in(std::uint32_t mailbox);

  /// Runs `work` once the engine is at rest, for a caller in the middle of the engine's work.
  void soon(std::function<void()> work);
  /// on_time() follows.
  void wake_by(Instant time) noexcept { alarm_->ring_by(time); }
  /// Returns whether `done` holds. A negative limit is none.
  bool wait(Entry& entry, Duration limit, fabric::Condition done);

  /// For a program that is about to sleep on the engine's descriptor. What is left over is the helper's.
  void prepare_for_sleep(Entry& entry);

  /// Operations that must be finished before closing, since the program will never hear of them.
  std::size_t owed = 0;
  /// Messages that the program has claimed and not yet received.
  std::size_t claims = 0;

 protected:
  Station() noexcept : Referee(letter_context) {}
  ~Station() override;

  /// Not held.
  [[nodiscard]] Result<> start();
  /// Not held. A derived class calls it before its members go, and hears nothing after it.
  void stop() noexcept;

  virtual void on_letter(PeerId from, Subject subject, std::uint32_t addressee, Bytes body) = 0;
  /// After this the peer's id must not be used.
  virtual void on_peer_end(PeerId peer) = 0;
  /// The proxy has ended, so no caller can come any more.
  virtual void on_cut_off(const Error& cause) = 0;
  virtual void on_time() {}
  /// No message from an ended peer is left.
  virtual void on_forgetting() {}

 private:
  template <class Base>
  struct Chore;

  [[nodiscard]] PeerId failure_in(std::uint64_t /*context*/) noexcept override { return fabric::no_peer; }
  void on_end(PeerId peer, bool is_failure) override;
  void on_message() noexcept override;
  void take_letter();
  void close() noexcept;

  std::unique_ptr<fabric::Engine> engine_;
  std::optional<Alarm> alarm_;
  UserKey key_;
  std::string proxy_;
  PeerId proxy_as_peer_ = fabric::no_peer;
  Duration patience_{};
  std::vector<PeerId> ended_;
  bool is_closed_ = false;
};

}  // namespace weft::ofi
