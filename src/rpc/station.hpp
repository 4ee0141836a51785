#pragma once

#include <weft/rpc/abi.h>

#include "base/alarm.hpp"
#include "joining/standalone.hpp"
#include "rpc/letters.hpp"

namespace weft::rpc {

using fabric::Entry;

struct StationOptions {
  [[nodiscard]] static Result<StationOptions> from(const weft_rpc_options& given);

  Settings settings;
  Duration liveness;
  std::uint32_t queue_limit;
  std::uint32_t threads;
  std::size_t largest_message;
  bool spins;
};

/// A peer that we exchange letters with. It lives until the peer has ended and no operation names it.
struct Contact : Pinned {
  explicit Contact(fabric::PeerId id) noexcept : peer(id) {}
  virtual ~Contact() = default;

  const fabric::PeerId peer;
  std::size_t operations = 0;
  int silent_ticks = 0;
};

/// What a server and a client have in common: an engine, letters, liveness, and forgetting those who have
/// gone. The engine's lock is the only one. All needs it held, unless it says otherwise.
class Station : fabric::Referee {
 public:
  /// Not held.
  [[nodiscard]] Entry enter() noexcept { return engine().enter(); }

  /// Not held. For a user that goes: runs `last_words()`, and then destroys the station if no user is left.
  template <class Action>
  void leave(const Action& last_words) noexcept {
    bool is_unused = false;
    {
      const Entry entry = enter();
      last_words();
      is_unused = --users_ == 0;
    }
    if (is_unused) delete this;
  }

 protected:
  Station(joining::Standalone own, StationOptions options);
  ~Station() override;

  [[nodiscard]] fabric::Engine& engine() const noexcept { return *own_.engine; }
  [[nodiscard]] const joining::Standalone& own() const noexcept { return own_; }
  [[nodiscard]] const StationOptions& options() const noexcept { return options_; }
  [[nodiscard]] static Instant now() noexcept { return std::chrono::steady_clock::now(); }

  /// Not held. From now on, letters are handled whatever the program does.
  [[nodiscard]] Result<> open();
  /// Says goodbye to all, and hangs up on those who take long to answer. No contact is left then.
  void close(Entry& entry);
  /// For a call that the program holds, which may outlive close().
  void add_user() noexcept { ++users_; }

  Contact& adopt(std::unique_ptr<Contact> contact);
  [[nodiscard]] Contact* contact_of(fabric::PeerId peer) const noexcept;
  /// By peer, with gaps.
  [[nodiscard]] std::span<const std::unique_ptr<Contact>> contacts() const noexcept { return contacts_; }

  /// It may take the contents of `letter`, which may wait for company until the next flush.
  void send(Contact& to, Head head, Blob& letter);
  void send(Contact& to, Head head, std::initializer_list<Bytes> parts = {});
  /// Returns when the access is done.
  Errc transfer(Entry& entry, Contact& with, FunctionRef<void(fabric::Access&)> describe);
  [[nodiscard]] std::size_t letters_coming() const noexcept { return letters_coming_; }
  [[nodiscard]] std::size_t letters_going() const noexcept { return letters_going_; }

  /// Call wake() after changing what a condition depends on.
  void wait(Entry& entry, fabric::Condition done);
  void wait_until(Entry& entry, Instant deadline, fabric::Condition done);
  void wake() noexcept;
  /// Asks for on_time().
  void wake_by(Instant time) noexcept { alarm_.ring_by(time); }
  /// Set while this thread runs the program's code for the engine, when nobody else may be there to turn it.
  static thread_local bool is_in_callback;

  /// Null to drop what it sends.
  virtual std::unique_ptr<Contact> on_stranger(fabric::PeerId /*peer*/) { return nullptr; }
  /// Whether to take a letter in. Asked before any memory is spent on it.
  virtual bool admits(Contact& from, Head head, std::size_t size) = 0;
  /// It may take the contents of `letter`.
  virtual void on_letter(Contact& from, Head head, Blob& letter) = 0;
  /// After every letter that has come from it.
  virtual void on_gone(Contact& contact, const Error& cause) = 0;
  virtual void on_time(Instant /*now*/) {}

 private:
  template <class Base>
  struct Errand;
  struct Round : fabric::Operation {
    Station* station;
  };

  [[nodiscard]] fabric::PeerId failure_in(std::uint64_t /*context*/) noexcept final {
    return fabric::no_peer;
  }
  void on_end(fabric::PeerId peer, bool is_failure) final;
  void on_message() noexcept final { ask_for_round(); }

  void ask_for_round() noexcept;
  void make_round();
  void take_in(fabric::Arrival& arrival);
  void deliver(Contact& from, const fabric::Receive& receive, Blob& letter);
  void release(Contact& contact) noexcept;
  void check_on_contacts();
  void part_from_ended();

  StationOptions options_;
  std::size_t users_ = 1;
  bool is_closed_ = false;

  // The engine tells of letters, ends and alarms in the middle of its work. They are dealt with in a round,
  // which is a callback.
  Round round_;
  bool is_round_due_ = false;
  bool has_alarm_rung_ = false;
  std::vector<fabric::PeerId> ended_;

  std::vector<std::unique_ptr<Contact>> contacts_;
  Instant next_tick_;
  Blob note_;
  std::unique_ptr<Errand<fabric::Receive>> next_receive_;
  std::size_t letters_coming_ = 0;
  std::size_t letters_going_ = 0;

  std::atomic<std::uint32_t> news_{0};
  bool has_sleepers_ = false;

  joining::Standalone own_;  // After all that its last callbacks look at.
  Alarm alarm_;
};

}  // namespace weft::rpc
