#include "dat/events.hpp"

#include <bit>

#include "dat/calls.hpp"
#include "dat/limits.hpp"

namespace weft::dat {
namespace {

// Without the class of errors: programs, dtest among them, compare it with == as well as by its type.
constexpr DAT_RETURN nothing_there = DAT_QUEUE_EMPTY;

constinit thread_local int running_agents = 0;

// Runs as a callback, so that the agent may call back in.
struct AgentCall : fabric::Operation {
  static void run(fabric::Operation& operation) {
    const std::unique_ptr<AgentCall> self(static_cast<AgentCall*>(&operation));
    ++running_agents;
    self->agent.proxy_agent_func(self->agent.instance_data, self->dispatcher);
    --running_agents;
  }

  DAT_OS_WAIT_PROXY_AGENT agent;
  DAT_EVD_HANDLE dispatcher;
};

// For a waiter whose object is being freed, by a thread that waits in dismiss_waiters().
DAT_RETURN take_leave(const Object& object) noexcept {
  object.station.engine.announce();
  return error(DAT_ABORT);
}

std::shared_ptr<Notifier> use_notifier(const Object& user, DAT_CNO_HANDLE handle) {
  return handle != DAT_HANDLE_NULL ? use<Notifier>(user, handle) : nullptr;
}

void create_dispatcher(Adapter& adapter, DAT_COUNT length, DAT_CNO_HANDLE notifier, DAT_EVD_FLAGS streams,
                       DAT_EVD_HANDLE* created) {
  require_argument(length > 0 && length <= longest_queue, 2);
  require_argument(created != nullptr, 5);
  std::shared_ptr<Notifier> used = use_notifier(adapter, notifier);
  auto& dispatcher = adapter.make<Dispatcher>(length, streams);
  dispatcher.attach(std::move(used));
  *created = dispatcher.handle();
}

void query_dispatcher(Dispatcher& dispatcher, DAT_EVD_PARAM_MASK /*mask*/, DAT_EVD_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  const int state = (dispatcher.is_enabled ? DAT_EVD_STATE_ENABLED : DAT_EVD_STATE_DISABLED) |
                    (dispatcher.is_waitable ? DAT_EVD_STATE_WAITABLE : DAT_EVD_STATE_UNWAITABLE);
  *parameters = {dispatcher.adapter().public_handle(), dispatcher.length, static_cast<DAT_EVD_STATE>(state),
                 handle_of(dispatcher.notifier()), dispatcher.streams};
}

void change_notifier(Dispatcher& dispatcher, DAT_CNO_HANDLE notifier) {
  dispatcher.attach(use_notifier(dispatcher, notifier));
}

template <bool wanted>
void set_enabled(Dispatcher& dispatcher) {
  dispatcher.is_enabled = wanted;
  dispatcher.update_notifier();
}

template <bool wanted>
void set_waitable(Dispatcher& dispatcher) {
  dispatcher.is_waitable = wanted;
  dispatcher.is_wait_broken |= !wanted;
  dispatcher.station.engine.announce();
}

void resize(Dispatcher& dispatcher, DAT_COUNT length) {
  require_argument(length > 0 && length <= longest_queue, 2);
  require(length >= dispatcher.count(), DAT_INVALID_STATE);
  dispatcher.length = length;
}

DAT_RETURN post_software_event(Dispatcher& dispatcher, const DAT_EVENT* event) {
  require(dispatcher.streams & DAT_EVD_SOFTWARE_FLAG, DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1);
  require_argument(event != nullptr && event->event_number == DAT_SOFTWARE_EVENT, 2);
  if (dispatcher.is_full()) return error(DAT_QUEUE_FULL);
  dispatcher.post(DAT_SOFTWARE_EVENT).event_data = event->event_data;
  return DAT_SUCCESS;
}

DAT_RETURN dequeue(Entry& entry, Dispatcher& dispatcher, DAT_EVENT* event) {
  require_argument(event != nullptr, 2);
  require(!dispatcher.has_waiter, DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  fabric::Engine& engine = dispatcher.station.engine;
  if (dispatcher.count() == 0 && !engine.progress(entry)) engine.pause(entry);
  if (dispatcher.count() == 0) return dispatcher.is_hopeless ? error(DAT_ABORT) : nothing_there;
  dispatcher.take(*event);
  return DAT_SUCCESS;
}

DAT_RETURN wait_for_events(Entry& entry, Dispatcher& dispatcher, DAT_TIMEOUT timeout, DAT_COUNT threshold,
                           DAT_EVENT* event, DAT_COUNT* left) {
  require_argument(threshold > 0 && threshold <= std::max(dispatcher.length, 1), 3);
  require_argument(event != nullptr, 4);
  require(dispatcher.is_waitable, DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  require(!dispatcher.has_waiter, DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  if (dispatcher.count() < threshold) {
    dispatcher.has_waiter = true;
    dispatcher.is_wait_broken = false;
    dispatcher.station.wait(
        entry,
        [&] {
          return dispatcher.count() >= threshold || dispatcher.is_wait_broken || dispatcher.is_hopeless;
        },
        timeout);
    dispatcher.has_waiter = false;
    if (dispatcher.is_revoked()) return take_leave(dispatcher);
    if (dispatcher.is_wait_broken) return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  }
  const bool is_in_time = dispatcher.count() >= threshold;
  if (!is_in_time && dispatcher.is_hopeless) return error(DAT_ABORT);
  is_in_time ? dispatcher.take(*event) : dispatcher.update_notifier();
  give(left, dispatcher.count());
  return is_in_time ? DAT_RETURN{DAT_SUCCESS} : error(DAT_TIMEOUT_EXPIRED);
}

void free_dispatcher(Entry& entry, Dispatcher& dispatcher) {
  require(!dispatcher.has_waiter, DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  free_unused<Dispatcher, DAT_INVALID_STATE_EVD_IN_USE>(entry, dispatcher);
}

void create_notifier(Adapter& adapter, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE* created) {
  require_argument(created != nullptr, 3);
  *created = adapter.make<Notifier>(agent).handle();
}

void change_agent(Notifier& notifier, DAT_OS_WAIT_PROXY_AGENT agent) { notifier.agent = agent; }

void query_notifier(Notifier& notifier, DAT_CNO_PARAM_MASK /*mask*/, DAT_CNO_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = {notifier.adapter().public_handle(),
                 notifier.agent.proxy_agent_func != nullptr ? DAT_PROXY_TYPE_AGENT : DAT_PROXY_TYPE_NONE,
                 {notifier.agent}};
}

DAT_RETURN wait_for_notice(Entry& entry, Notifier& notifier, DAT_TIMEOUT timeout, DAT_EVD_HANDLE* triggered) {
  require_argument(triggered != nullptr, 3);
  *triggered = DAT_HANDLE_NULL;
  ++notifier.waiters;
  notifier.station.wait(entry, [&] { return notifier.first() != nullptr || notifier.is_revoked(); }, timeout);
  --notifier.waiters;
  if (notifier.is_revoked()) return take_leave(notifier);
  Dispatcher* dispatcher = notifier.first();
  if (dispatcher == nullptr) return nothing_there;
  notifier.take_back(*dispatcher);
  *triggered = dispatcher->handle();
  return DAT_SUCCESS;
}

void free_notifier(Entry& entry, Notifier& notifier) {
  require(notifier.waiters == 0, DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE);
  free_unused<Notifier, DAT_INVALID_STATE_CNO_IN_USE>(entry, notifier);
}

// Sends away the threads that wait on an object, and returns when they have left it.
void dismiss_waiters(Entry& entry, Object& object, fabric::Condition are_gone) {
  object.revoke();
  object.station.engine.announce();
  object.station.engine.wait(entry, are_gone);
}

}  // namespace

Dispatcher::Dispatcher(Adapter& adapter, DAT_COUNT its_length, DAT_EVD_FLAGS its_streams)
    : Typed(adapter),
      streams(its_streams),
      length(its_length),
      capacity_(std::bit_ceil<std::size_t>(length)),
      ring_(std::make_unique_for_overwrite<DAT_EVENT[]>(capacity_)) {}

void Dispatcher::close(Entry& entry) {
  attach(nullptr);
  is_wait_broken = true;
  dismiss_waiters(entry, *this, [&] { return !has_waiter; });
}

DAT_EVENT& Dispatcher::post(DAT_EVENT_NUMBER number) {
  if (count_ == capacity_) [[unlikely]]
    grow();
  DAT_EVENT& event = ring_[(first_ + count_++) & (capacity_ - 1)];
  event = {.event_number = number, .evd_handle = handle()};
  if (notifier_) update_notifier();
  station.engine.announce();
  return event;
}

void Dispatcher::take(DAT_EVENT& event) {
  event = ring_[first_];
  // Starting over keeps a long queue's traffic in a few cache lines.
  first_ = --count_ == 0 ? 0 : (first_ + 1) & (capacity_ - 1);
  if (notifier_) update_notifier();
}

void Dispatcher::grow() {
  auto larger = std::make_unique_for_overwrite<DAT_EVENT[]>(2 * capacity_);
  std::rotate_copy(ring_.get(), ring_.get() + first_, ring_.get() + capacity_, larger.get());
  ring_ = std::move(larger);
  capacity_ *= 2;
  first_ = 0;
}

void Dispatcher::attach(std::shared_ptr<Notifier> to) {
  if (notifier_) notifier_->take_back(*this);
  notifier_ = std::move(to);
  update_notifier();
}

void Dispatcher::update_notifier() {
  if (!notifier_) return;
  (count_ != 0 || is_hopeless) && is_enabled && !has_waiter ? notifier_->trigger(*this)
                                                            : notifier_->take_back(*this);
}

void Notifier::close(Entry& entry) {
  agent = {};
  dismiss_waiters(entry, *this, [&] { return waiters == 0; });
}

void Notifier::trigger(Dispatcher& dispatcher) {
  if (!std::exchange(dispatcher.is_triggered, true)) triggered_.push_back(dispatcher);
  station.engine.announce();
  if (agent.proxy_agent_func == nullptr) return;
  auto* pending = new AgentCall{{AgentCall::run}, agent, dispatcher.handle()};
  agent = {};
  station.engine.complete(*pending, Errc::ok);
}

void Notifier::take_back(Dispatcher& dispatcher) noexcept {
  if (std::exchange(dispatcher.is_triggered, false)) triggered_.erase(dispatcher);
}

std::shared_ptr<Dispatcher> use_dispatcher(const Object& user, DAT_EVD_HANDLE handle, DAT_EVD_FLAGS stream,
                                           DAT_RETURN_SUBTYPE role) {
  if (handle == DAT_HANDLE_NULL) return nullptr;
  std::shared_ptr<Dispatcher> dispatcher = use<Dispatcher>(user, handle, role);
  require(dispatcher->streams & stream, DAT_INVALID_HANDLE, role);
  return dispatcher;
}

bool is_in_agent() noexcept { return running_agents != 0; }

void extend(DAT_EVENT& event, DAT_IB_EXT_TYPE type, DAT_UINT32 immediate) noexcept {
  static_assert(sizeof(DAT_IB_EXTENSION_EVENT_DATA) <= sizeof event.event_extension_data);
  const bool is_done = event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS;
  event.event_number = static_cast<DAT_EVENT_NUMBER>(DAT_IB_DTO_EVENT);
  store(reinterpret_cast<std::byte*>(event.event_extension_data),
        DAT_IB_EXTENSION_EVENT_DATA{type, is_done ? DAT_OP_SUCCESS : DAT_IB_OP_ERR, {{immediate}}});
}

void add_event_calls(DAT_PROVIDER& table) {
  table.evd_create_func = call<create_dispatcher>;
  table.evd_query_func = call<query_dispatcher>;
  table.evd_modify_cno_func = call<change_notifier>;
  table.evd_enable_func = call<set_enabled<true>>;
  table.evd_disable_func = call<set_enabled<false>>;
  table.evd_set_unwaitable_func = call<set_waitable<false>>;
  table.evd_clear_unwaitable_func = call<set_waitable<true>>;
  table.evd_resize_func = call<resize>;
  table.evd_post_se_func = call<post_software_event>;
  table.evd_dequeue_func = call<dequeue>;
  table.evd_wait_func = call<wait_for_events>;
  table.evd_free_func = call<free_dispatcher>;
  table.cno_create_func = call<create_notifier>;
  table.cno_modify_agent_func = call<change_agent>;
  table.cno_query_func = call<query_notifier>;
  table.cno_wait_func = call<wait_for_notice>;
  table.cno_free_func = call<free_notifier>;
}

}  // namespace weft::dat
