#pragma once

#include "dat/object.hpp"

namespace weft::dat {

class Notifier;

/// An event dispatcher (EVD). Its queue grows past the length that was asked for, so no event is lost.
class Dispatcher final : public Typed<DAT_HANDLE_TYPE_EVD, DAT_INVALID_HANDLE1> {
 public:
  Dispatcher(Adapter& adapter, DAT_COUNT its_length, DAT_EVD_FLAGS its_streams);
  void close(Entry& entry) override;

  /// The caller fills in the event's data.
  DAT_EVENT& post(DAT_EVENT_NUMBER number);
  void take(DAT_EVENT& event);
  [[nodiscard]] DAT_COUNT count() const noexcept { return static_cast<DAT_COUNT>(count_); }
  [[nodiscard]] bool is_full() const noexcept { return count() >= length; }

  void attach(std::shared_ptr<Notifier> to);
  [[nodiscard]] const std::shared_ptr<Notifier>& notifier() const noexcept { return notifier_; }
  /// Tells the notifier whether there is an event that nobody is waiting for here.
  void update_notifier();

  const DAT_EVD_FLAGS streams;
  DAT_COUNT length;
  bool is_enabled = true;
  bool is_waitable = true;
  bool has_waiter = false;
  bool is_hopeless = false;     ///< It serves a service point that no caller can reach any more.
  bool is_wait_broken = false;  ///< It has been unwaitable since the present wait began.

  // The notifier's own.
  bool is_triggered = false;
  Hook<Dispatcher> hook;

 private:
  void grow();

  std::shared_ptr<Notifier> notifier_;
  std::size_t capacity_;  // A power of two.
  std::unique_ptr<DAT_EVENT[]> ring_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

/// A consumer notification object (CNO).
class Notifier final : public Typed<DAT_HANDLE_TYPE_CNO, DAT_INVALID_HANDLE_CNO> {
 public:
  Notifier(Adapter& adapter, DAT_OS_WAIT_PROXY_AGENT its_agent) : Typed(adapter), agent(its_agent) {}
  void close(Entry& entry) override;

  void trigger(Dispatcher& dispatcher);
  void take_back(Dispatcher& dispatcher) noexcept;
  /// The one that triggered first, or null.
  [[nodiscard]] Dispatcher* first() const noexcept { return triggered_.front(); }

  /// It is called once, and must then be given again.
  DAT_OS_WAIT_PROXY_AGENT agent;
  int waiters = 0;

 private:
  List<Dispatcher, &Dispatcher::hook> triggered_;
};

/// Null for a null handle. The dispatcher must take that stream of events.
[[nodiscard]] std::shared_ptr<Dispatcher> use_dispatcher(const Object& user, DAT_EVD_HANDLE handle,
                                                         DAT_EVD_FLAGS stream, DAT_RETURN_SUBTYPE role);

/// Whether this thread is running a notifier's agent, and so is inside its engine's progress.
[[nodiscard]] bool is_in_agent() noexcept;

/// Marks a completion as that of an InfiniBand extension.
void extend(DAT_EVENT& event, DAT_IB_EXT_TYPE type, DAT_UINT32 immediate = 0) noexcept;

}  // namespace weft::dat
