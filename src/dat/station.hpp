#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/alarm.hpp"
#include "dat/object.hpp"
#include "joining/standalone.hpp"

namespace weft::dat {

class ReceiveQueue;
class Switchboard;
struct Reception;
struct Request;
struct Window;

/// An engine, and all that its peers can name. A process's adapters share one while its settings stay the
/// same, so opening many costs little, and their objects may be mixed.
class Station : Pinned {
 public:
  /// Not held, and nor may it be when the last user lets go.
  [[nodiscard]] static Result<std::shared_ptr<Station>> open();
  ~Station();

  /// Makes progress until `done`. Returns false if that many microseconds pass first.
  bool wait(Entry& entry, fabric::Condition done, DAT_TIMEOUT timeout);

  /// A context for the engine's matching that has never been used.
  [[nodiscard]] std::uint64_t fresh_context() noexcept { return ++last_context_; }

  const Settings settings;
  const Log log;
  const UserKey key;
  fabric::Engine& engine;
  /// The socket of the proxy that the engine goes through, or empty.
  const std::string proxy;
  /// That proxy has ended, so later adapters need another station. Any thread may ask.
  std::atomic<bool> is_cut_off{false};

  std::unordered_map<DAT_LMR_CONTEXT, Window*> windows;
  DAT_LMR_CONTEXT last_window = 0;
  std::unordered_set<ReceiveQueue*> receive_queues;
  Pool<Request> requests;
  Pool<Reception> receptions;
  std::unique_ptr<Switchboard> switchboard;

 private:
  Station(Settings its_settings, joining::Standalone standalone);

  std::uint64_t last_context_;
  Instant alarm_rang_at_;
  std::optional<Alarm> alarm_;
  std::unique_ptr<fabric::Engine> owned_engine_;
};

/// The time that many microseconds from now.
[[nodiscard]] Instant deadline_after(DAT_TIMEOUT timeout) noexcept;

/// An operation whose completion calls `owner->*method` with the engine held.
template <class Operation, class Owner>
struct Reporting : Operation {
  template <void (Owner::*method)()>
  void report_to(Owner& its_owner) noexcept {
    owner = &its_owner;
    this->is_prompt = true;
    this->on_done = [](fabric::Operation& operation) {
      (static_cast<Reporting&>(operation).owner->*method)();
    };
  }

  Owner* owner;
};

}  // namespace weft::dat
