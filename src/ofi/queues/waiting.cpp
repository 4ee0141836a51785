#include "ofi/queues/waiting.hpp"

#include <poll.h>

#include "ofi/queues/completion_queue.hpp"
#include "ofi/queues/counter.hpp"

namespace weft::ofi {
namespace {

fi_ops_wait wait_table{sizeof(fi_ops_wait), Via<&WaitSet::wait>::call};

bool is_offered(fi_wait_obj kind) noexcept {
  return kind == FI_WAIT_UNSPEC || kind == FI_WAIT_FD || kind == FI_WAIT_POLLFD || kind == FI_WAIT_YIELD;
}

int report_kind(fi_wait_obj kind, void* argument) noexcept {
  *static_cast<fi_wait_obj*>(argument) = kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind;
  return 0;
}

Waitable* find_waitable(fid_t handle) noexcept {
  if (auto* queue = find<CompletionQueue>(handle)) return queue;
  if (auto* counter = find<Counter>(handle)) return counter;
  return find<EventQueue>(handle);
}

}  // namespace

std::unique_ptr<Signal> Signal::open() {
  Result<Beacon> beacon = Beacon::open();
  return std::unique_ptr<Signal>(beacon ? new Signal(std::move(*beacon)) : nullptr);
}

void Signal::watch(int engine_descriptor) const noexcept {
  if (engine_descriptor >= 0) std::ignore = beacon_.follow(engine_descriptor);
}

void Signal::raise() noexcept {
  const std::lock_guard lock(mutex_);
  beacon_.raise();
}

void Signal::clear() noexcept {
  const std::lock_guard lock(mutex_);
  beacon_.lower();
}

int Signal::describe(fi_wait_obj kind, void* argument) const noexcept {
  if (kind != FI_WAIT_POLLFD) {
    *static_cast<int*>(argument) = descriptor();
    return 0;
  }
  auto& list = *static_cast<fi_wait_pollfd*>(argument);
  list.change_index = 1;
  if (std::exchange(list.nfds, 1) == 0) return -FI_ETOOSMALL;
  list.fd[0] = {.fd = descriptor(), .events = POLLIN};
  return 0;
}

int Waitable::choose_wait_object(fi_wait_obj kind, fid_wait* set, int engine_descriptor) {
  kind_ = kind;
  engine_descriptor_ = engine_descriptor;
  if (kind != FI_WAIT_SET) return kind == FI_WAIT_NONE || is_offered(kind) ? 0 : -FI_ENOSYS;
  WaitSet* chosen = set != nullptr ? find<WaitSet>(&set->fid) : nullptr;
  if (chosen == nullptr) return -FI_EINVAL;
  set_ = Use(*chosen);
  signal_ = chosen->signal_.get();
  chosen->signal_->watch(engine_descriptor);
  const std::lock_guard lock(chosen->mutex_);
  chosen->members_.push_back(this);
  return 0;
}

void Waitable::leave_set() noexcept {
  if (!set_) return;
  const std::lock_guard lock(set_->mutex_);
  std::erase(set_->members_, this);
}

int Waitable::control_waiting(int command, void* argument) {
  if (command == FI_GETWAITOBJ) return report_kind(kind_, argument);
  if (command != FI_GETWAIT) return -FI_ENOSYS;
  if (set_) return set_->control(command, argument);
  if (kind_ == FI_WAIT_NONE) return -FI_ENODATA;
  const std::lock_guard lock(mutex_);
  if (!own_signal_) {
    own_signal_ = Signal::open();
    if (!own_signal_) return -FI_EMFILE;
    own_signal_->watch(engine_descriptor_);
    signal_ = own_signal_.get();
    if (!may_sleep()) raise();
  }
  return own_signal_->describe(kind_, argument);
}

WaitSet::WaitSet(Fabric& fabric, fi_wait_obj kind)
    : Object(FI_CLASS_WAIT, nullptr), fabric_(fabric), kind_(kind) {
  ops = &wait_table;
}

int WaitSet::open(Fabric& fabric, fi_wait_attr* attributes, fid_wait** opened) {
  if (!is_offered(attributes->wait_obj)) return -FI_ENOSYS;
  std::unique_ptr<WaitSet> set(new WaitSet(fabric, attributes->wait_obj));
  return hand_out(set, opened, set->signal_ ? 0 : -FI_EMFILE);
}

int WaitSet::control(int command, void* argument) {
  if (command == FI_GETWAITOBJ) return report_kind(kind_, argument);
  return command == FI_GETWAIT ? signal_->describe(kind_, argument) : -FI_ENOSYS;
}

bool WaitSet::may_sleep() {
  signal_->clear();
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(members_, &Waitable::may_sleep);
}

int WaitSet::wait(int milliseconds) {
  const Instant deadline = real_clock().now() + std::chrono::milliseconds(milliseconds);
  while (may_sleep()) {
    const Duration left = deadline - real_clock().now();
    if (milliseconds >= 0 && left <= Duration::zero()) return -FI_ETIMEDOUT;
    pollfd request{.fd = signal_->descriptor(), .events = POLLIN};
    const timespec limit = to_timespec(left);
    ::ppoll(&request, 1, milliseconds >= 0 ? &limit : nullptr, nullptr);
  }
  return 0;
}

int try_wait(Fabric& /*fabric*/, fid_t* handles, int count) {
  for (fid_t handle : std::span(handles, std::max(count, 0))) {
    if (WaitSet* set = find<WaitSet>(handle)) {
      if (!set->may_sleep()) return -FI_EAGAIN;
      continue;
    }
    Waitable* waitable = find_waitable(handle);
    if (waitable == nullptr) return -FI_EINVAL;
    waitable->calm();
    if (!waitable->may_sleep()) return -FI_EAGAIN;
  }
  return 0;
}

}  // namespace weft::ofi
