#pragma once

#include "link/verbs/iwarp.hpp"
#include "link/verbs/verbs_connection.hpp"

namespace weft::link::verbs {

class Session;

/// What the sessions of one link share.
class Commons {
 public:
  virtual ~Commons() = default;

  [[nodiscard]] virtual Result<Hub*> hub_with_seat() = 0;
  /// Has every session settled then.
  virtual void wake_at(Instant time) noexcept = 0;
  virtual void note_fallback(const Error& cause) = 0;

  Adapter* adapter = nullptr;
  Owner* owner = nullptr;
  IwarpManager* iwarp = nullptr;  ///< Null for the other transports.
  Capabilities ours;
  std::vector<Session*> unsettled;
  bool has_ended_sessions = false;
};

/// Keeps a connection supplied with working queue pairs, by talking to the peer over the side link.
/// The end that was dialled leads:
///
///     leader                             follower
///     hello (limits)               <->   hello
///     offer (round, pair, arrived)  ->
///                                  <-    answer (round, pair, arrived)
///     probe, on the pair            ->
///                                  <-    probe
///     welcome, on the pair          ->
///
/// When a pair fails, the leader starts the next round with a new offer; a follower asks for that with
/// `trouble`. A leader that refuses the call or gives up says why, in a `verdict`. The peer lives as long as
/// the side connection does.
class Session final : public Receiver, VerbsConnection::Keeper, IwarpManager::Junction::Host, Pinned {
 public:
  Session(Commons& commons, EngineId remote, Connection& side, bool we_dialled);
  ~Session() override { on_dropped(); }

  /// Does what has been put off, and may call back. Returns whether that was anything.
  bool settle();
  void flush() noexcept {
    if (connection_) connection_->flush();
  }
  void settle_soon() noexcept override {
    if (!std::exchange(is_unsettled_, true)) commons_.unsettled.push_back(this);
  }
  /// The link has taken it off the list.
  void leave_unsettled() noexcept { is_unsettled_ = false; }
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_ && side_ == nullptr; }

 private:
  enum class Word : std::uint8_t { hello = 1, offer, answer, trouble, verdict };

  // From the side connection. All is put off until settle(), where the device's news can be heard first.
  void on_frame(Bytes frame) override;
  std::byte* on_body(Bytes frame, std::size_t size) override;
  void on_body_landed() override {}
  void on_memory(std::uint64_t /*name*/, Fd /*memory*/) override {}
  void on_end(Error cause) override;

  void on_joined() override;
  void on_trouble(Error cause) override;
  void on_probe() override;
  void on_welcome() override;
  void on_finished(Error cause) override;
  void on_dropped() noexcept override;

  void attend();
  Result<> hear(Bytes message);
  Result<> hear_hello(WireReader& in);
  Result<> hear_pair(Word word, WireReader& in);
  Result<> make_pair();
  void describe_pair(Word word);
  void on_due();
  void recover(const Error& cause);
  void discard_pair() noexcept;
  void give_up(Error cause);
  void stop() noexcept;
  void tell_owner(Error cause);
  void say(const WireWriter& message);

  Commons& commons_;
  const EngineId remote_;
  const bool leads_;
  Connection* side_;
  Receiver* receiver_ = nullptr;
  std::unique_ptr<VerbsConnection> connection_;
  QueuePair* pair_ = nullptr;
  std::optional<IwarpManager::Junction> junction_;

  std::uint32_t round_ = 0;
  bool awaits_answer_ = false;
  std::vector<Blob> unheard_;
  std::optional<Error> trouble_;
  std::optional<Error> side_end_;
  std::optional<Instant> due_at_;  // With no pair, the next round. With one, the answer to its probe.
  bool needs_attention_ = true;
  bool has_said_hello_ = false;
  bool is_unsettled_ = false;
  bool has_ended_ = false;

  // Of the present outage.
  int failures_ = 0;
  Instant failing_since_;
  std::optional<Instant> proven_at_;
  std::uint64_t progress_seen_ = 0;
};

}  // namespace weft::link::verbs
