#pragma once

#include "base/biased_lock.hpp"
#include "base/poller.hpp"

namespace weft::fabric {

/// The way into an engine. One thread at a time is inside, and one may sleep on the links outside.
/// Whoever enters wakes that sleeper, since it may leave work that the sleeper's plans did not include.
struct Gate {
  BiasedLock lock;
  const Bell* sleeper = nullptr;
};

/// Holds an engine for the calling thread, for as long as it lives.
class Entry : Pinned {
 public:
  enum class Role : std::uint8_t { user, guest };

  /// `own_bell` is for the sleeper itself, which need not be woken.
  explicit Entry(Gate& gate, Role role = Role::user, const Bell* own_bell = nullptr) noexcept
      : gate_(gate), role_(role) {
    enter(own_bell);
  }
  ~Entry() { leave(); }

  [[nodiscard]] Role role() const noexcept { return role_; }

  /// Runs `action` with the engine released. Anything in it may have changed afterwards.
  /// A thread that leaves to sleep on the links passes the bell that wakes it.
  template <class Action>
  void outside(const Action& action, const Bell* sleeps_on = nullptr) {
    if (sleeps_on != nullptr) gate_.sleeper = sleeps_on;
    leave();
    struct Return {
      ~Return() { entry.enter(own_bell); }
      Entry& entry;
      const Bell* own_bell;
    } const on_any_exit{*this, sleeps_on};
    action();
  }

 private:
  void enter(const Bell* own_bell) noexcept {
    hold_ = role_ == Role::user ? gate_.lock.lock() : gate_.lock.lock_as_guest();
    if (gate_.sleeper != nullptr) [[unlikely]] {
      if (gate_.sleeper != own_bell) gate_.sleeper->ring();
      gate_.sleeper = nullptr;
    }
  }
  void leave() noexcept { gate_.lock.unlock(hold_); }

  Gate& gate_;
  BiasedLock::Hold hold_;
  Role role_;
};

}  // namespace weft::fabric
