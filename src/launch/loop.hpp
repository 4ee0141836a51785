#pragma once

#include <sys/types.h>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "bootstrap/lines/ticker.hpp"
#include "launch/signals.hpp"

namespace weft::launch {

/// The main thread of a launcher or an agent: it sleeps on descriptors, signals, children and time.
class Loop final : Watcher, Pinned {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_signal(int number) = 0;
    /// A child has ended or stopped.
    virtual void on_child(pid_t pid, int wait_status) = 0;
    virtual void on_tick() = 0;
  };

  explicit Loop(Owner& owner) noexcept : owner_(owner) {}

  /// Comes first, and before any thread starts.
  [[nodiscard]] Result<> open();
  [[nodiscard]] Result<> start_ticking();
  [[nodiscard]] Poller& poller() noexcept { return *poller_; }

  /// Handles events until `done()`, which gives true, or until `deadline()`, which events may change.
  bool run_until(FunctionRef<bool()> done, FunctionRef<Instant()> deadline);
  bool run_until(FunctionRef<bool()> done, Duration patience = forever);

 private:
  void on_ready(int fd) override;

  Owner& owner_;
  std::optional<Poller> poller_;
  Signals signals_;
  bootstrap::Ticker ticker_;
};

}  // namespace weft::launch
