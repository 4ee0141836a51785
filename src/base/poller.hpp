#pragma once

#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft {

class Watcher {
 public:
  virtual ~Watcher() = default;
  /// `fd` is probably ready. It may not be, so do not block on it.
  virtual void on_ready(int fd) = 0;
};

/// A set of descriptors and who cares about each. Not thread-safe, but any thread may sleep on fd().
class Poller {
 public:
  [[nodiscard]] static Result<Poller> open();

  /// Level-triggered. Call forget() before closing `fd`.
  [[nodiscard]] Result<> watch(int fd, Watcher& watcher);
  void watch_writes(int fd, bool wanted) noexcept;
  void forget(int fd) noexcept;

  /// Calls the watchers of ready descriptors, without waiting. Returns whether there were any.
  bool dispatch();

  /// Readable while dispatch() has work.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

 private:
  explicit Poller(Fd epoll) noexcept : epoll_(std::move(epoll)) {}

  Fd epoll_;
  std::vector<Watcher*> watchers_;  // By descriptor, so that one watcher may remove another in mid-dispatch.
};

/// Lets one thread end another's sleep. A ring before the sleep is not lost.
class Bell {
 public:
  enum class Woken : std::uint8_t { by_bell, by_descriptor, by_time };

  [[nodiscard]] static Result<Bell> open();

  void ring() const noexcept;
  /// Sleeps until the bell rings, `also` (unless negative) is readable, or `limit` has passed.
  Woken sleep(int also, Duration limit) const noexcept;

 private:
  explicit Bell(Fd event) noexcept : event_(std::move(event)) {}

  Fd event_;
};

}  // namespace weft
