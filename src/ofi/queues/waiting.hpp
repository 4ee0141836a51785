#pragma once

#include "base/beacon.hpp"
#include "base/fd.hpp"
#include "ofi/fabric.hpp"

// Wait objects: how a program sleeps in poll() until a queue or a counter has news.
namespace weft::ofi {

/// A Beacon for any thread.
class Signal : Pinned {
 public:
  /// Null if descriptors have run out.
  [[nodiscard]] static std::unique_ptr<Signal> open();

  /// A sleeper then need not wait until the engine's helper has taken over.
  void watch(int engine_descriptor) const noexcept;
  void raise() noexcept;
  void clear() noexcept;

  [[nodiscard]] int descriptor() const noexcept { return beacon_.fd(); }
  /// Answers FI_GETWAIT.
  [[nodiscard]] int describe(fi_wait_obj kind, void* argument) const noexcept;

 private:
  explicit Signal(Beacon beacon) noexcept : beacon_(std::move(beacon)) {}

  Beacon beacon_;
  std::mutex mutex_;
};

class WaitSet;

/// A queue or a counter.
class Waitable {
 public:
  /// False if it has news. Otherwise news will raise its signal.
  [[nodiscard]] virtual bool may_sleep() = 0;
  /// Lowers the signal, unless that is a set's.
  void calm() noexcept {
    if (Signal* signal = signal_.load(std::memory_order_acquire); signal != nullptr && !set_) [[unlikely]]
      signal->clear();
  }

 protected:
  virtual ~Waitable() = default;

  /// The last step of opening. `engine_descriptor` is negative if there is none.
  [[nodiscard]] int choose_wait_object(fi_wait_obj kind, fid_wait* set, int engine_descriptor);
  /// The first step of closing.
  void leave_set() noexcept;
  [[nodiscard]] int control_waiting(int command, void* argument);

  void raise() noexcept {
    if (Signal* signal = signal_.load(std::memory_order_acquire)) [[unlikely]]
      signal->raise();
  }

 private:
  std::atomic<Signal*> signal_{nullptr};  // Null until the program has asked for a descriptor.
  Use<WaitSet> set_;
  std::mutex mutex_;
  std::unique_ptr<Signal> own_signal_;
  fi_wait_obj kind_ = FI_WAIT_NONE;
  int engine_descriptor_ = -1;
};

class WaitSet final : public Object<fid_wait> {
 public:
  static int open(Fabric& fabric, fi_wait_attr* attributes, fid_wait** opened);

  int control(int command, void* argument) override;
  int wait(int milliseconds);
  [[nodiscard]] bool may_sleep();

 private:
  friend Waitable;

  WaitSet(Fabric& fabric, fi_wait_obj kind);

  Use<Fabric> fabric_;
  fi_wait_obj kind_;
  std::unique_ptr<Signal> signal_ = Signal::open();
  std::mutex mutex_;  // Taken before any member's own lock.
  std::vector<Waitable*> members_;
};

int try_wait(Fabric& fabric, fid_t* handles, int count);

}  // namespace weft::ofi
