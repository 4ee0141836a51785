#include "mpi/pt2pt/completion.hpp"

#include <fmt/core.h>

#include "mpi/pt2pt/buffered_send.hpp"
#include "mpi/pt2pt/lookup.hpp"

namespace weft::mpi {
namespace {

using fabric::Entry;

inline void retire(Request& request, const RequestList& list, std::size_t index) noexcept {
  if (request.is_persistent) {
    request.is_active = false;
  } else {
    request_table.recycle(request);
    list.set_null(index);
  }
}

// An empty status has its MPI_ERROR set by every call.
void give_empty(StatusOut statuses, std::size_t index = 0) noexcept { statuses.set_with_success({}, index); }

// Returns the request's failure, if it has one.
[[gnu::cold]] std::optional<Problem> settle_one(Entry& entry, Request& request, Then then) {
  return request.settle(entry, then == Then::retire) ? std::optional(request.problem()) : std::nullopt;
}

[[gnu::cold]] void finish_slowly(Entry& entry, Request& request, const RequestList& list, std::size_t index,
                                 StatusOut status, Then then) {
  std::optional<Problem> failure = settle_one(entry, request, then);
  status.set(request.status());
  if (then == Then::retire && !request.is_stalled()) retire(request, list, index);
  if (failure) throw std::move(*failure);
}

// For the calls that complete one request, and raise its error as their own.
[[gnu::always_inline]] inline void finish_one(Entry& entry, Request& request, const RequestList& list,
                                              std::size_t index, StatusOut status, Then then) {
  if (!request.is_plain_success()) [[unlikely]] {
    finish_slowly(entry, request, list, index, status, then);
    return;
  }
  if (status.is_wanted()) status.set(request.status());
  if (then == Then::retire) retire(request, list, index);
}

// For the calls that complete many. They set each MPI_ERROR even if all is well: the standard would leave it
// alone, but programs read it, since MPICH's and Open MPI's MPI_Waitall set it.
class Harvest {
 public:
  Harvest(Entry& entry, const RequestList& list, StatusOut statuses, Then then) noexcept
      : entry_(entry), list_(list), statuses_(statuses), then_(then) {}

  // Each of these fills the next status. A null request is an inactive one.
  [[gnu::always_inline]] void take(Request* request, std::size_t index) {
    if (request == nullptr) {
      give_empty(statuses_, filled_++);
      return;
    }
    bool retires = then_ == Then::retire;
    if (!request->is_plain_success()) [[unlikely]] {
      take_slowly(*request, index);
      retires &= !request->is_stalled();
    } else if (statuses_.is_wanted()) {
      statuses_.set_with_success(request->status(), filled_);
    }
    if (retires) retire(*request, list_, index);
    ++filled_;
  }
  void leave_pending() noexcept { statuses_.set_error(ErrorClass::pending, filled_++); }

  // After a death, what is still pending may never complete.
  [[nodiscard]] bool has_seen_death() const noexcept { return has_seen_death_; }

  void raise_any_failure() {
    if (first_failure_) [[unlikely]]
      throw std::move(*first_failure_);
  }

 private:
  [[gnu::cold]] void take_slowly(Request& request, std::size_t index) {
    std::optional<Problem> failure = settle_one(entry_, request, then_);
    statuses_.set_with_success(request.status(), filled_);
    if (!failure) return;
    Problem& problem = *failure;
    statuses_.set_error(problem.error_class, filled_);
    has_seen_death_ |= problem.ended_rank >= 0;
    if (first_failure_) return;
    problem.error_class = ErrorClass::in_status;
    problem.message = fmt::format("for array_of_requests[{}], {}", index, problem.message);
    first_failure_ = std::move(problem);
  }

  Entry& entry_;
  const RequestList& list_;
  StatusOut statuses_;
  Then then_;
  std::size_t filled_ = 0;
  bool has_seen_death_ = false;
  std::optional<Problem> first_failure_;
};

// What a look at a whole list finds. It checks every handle.
struct Survey {
  explicit Survey(const RequestList& list) : first_done(list.size()) {
    for (std::size_t index = list.size(); index-- > 0;) {
      Request* request = active_at(list, index);
      if (request == nullptr) continue;
      ++active;
      if (!request->is_done()) continue;
      ++done;
      first_done = index;
    }
  }

  [[nodiscard]] bool ends_wait_for_any() const noexcept { return done != 0 || active == 0; }

  std::size_t active = 0;
  std::size_t done = 0;
  std::size_t first_done;
};

// A test's one turn of the engine. Returns `is_ready`.
bool look_once(Entry& entry, fabric::Condition is_ready) {
  const bool was_active = engine().progress(entry);
  if (is_ready()) return true;
  if (!was_active) engine().pause(entry);
  return false;
}

[[gnu::cold]] void explain_pending(const RequestList& list, fabric::Explanation& to) {
  for (std::size_t index = 0; index < list.size(); ++index) {
    Request* request = request_table.find(list[index]);
    if (request == nullptr || !request->is_active || request->is_done()) continue;
    if (request->role == Request::Role::activity) {
      request->activity->explain(to);
    } else {
      request->role == Request::Role::receive ? to.needs(request->receive) : to.needs(request->send);
    }
  }
}

// The wait for one request of a list, whose others will be waited for next.
struct NextDone {
  bool operator()() const noexcept { return operation.is_done(); }
  void explain(fabric::Explanation& to) const { explain_pending(list, to); }

  const fabric::Operation& operation;
  const RequestList& list;
};

// The list may be long, so it is looked at only after a completion.
struct AnyDone {
  bool operator()() const noexcept {
    if (completions == engine().completions()) return false;
    for (std::size_t index = 0; index < list.size(); ++index) {
      Request* request = request_table.find(list[index]);
      if (request != nullptr && request->is_active && request->is_done()) return true;
    }
    completions = engine().completions();
    return false;
  }
  void explain(fabric::Explanation& to) const {
    to.needs_just_one();
    explain_pending(list, to);
  }

  const RequestList& list;
  mutable std::uint64_t completions = engine().completions();
};

void wait_for_any(Entry& entry, const RequestList& list) {
  if (Survey(list).ends_wait_for_any()) {
    engine().flush();
    return;
  }
  engine().wait(entry, AnyDone{list});
}

void take_first_done(Entry& entry, const RequestList& list, int& index, StatusOut status, Then then) {
  const Survey survey(list);
  if (survey.done == 0) {
    give_empty(status);
    return;
  }
  index = static_cast<int>(survey.first_done);
  finish_one(entry, *active_at(list, survey.first_done), list, survey.first_done, status, then);
}

void take_all_done(Entry& entry, const RequestList& list, int& count, int* indices, StatusOut statuses,
                   Then then) {
  count = Survey(list).active == 0 ? undefined : 0;
  Harvest harvest(entry, list, statuses, then);
  for (std::size_t index = 0; index < list.size(); ++index) {
    Request* request = active_at(list, index);
    if (request == nullptr || !request->is_done()) continue;
    indices[count++] = static_cast<int>(index);
    harvest.take(request, index);
  }
  harvest.raise_any_failure();
}

bool was_sent_at_once(const RequestList& list, std::size_t index) noexcept {
  return list[index] == static_cast<std::uint32_t>(RequestTable::sent);
}

// The short path of a wait for all, with no statuses. Returns the first request that needs more thought.
std::size_t retire_while_plain(Entry& entry, const RequestList& requests) {
  const RequestList list = requests;  // A copy that no store to a handle can change stays in registers.
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (!was_sent_at_once(list, index)) {
      Request* request = request_table.find(list[index]);
      if (request == nullptr || request->role != Request::Role::receive || request->is_persistent)
        return index;
      if (!request->receive.is_done()) engine().wait(entry, NextDone{request->receive, requests});
      if (request->receive.outcome != Errc::ok) return index;
      request_table.recycle(*request);
    }
    list.set_null(index);
  }
  return list.size();
}

bool is_over(const RequestList& request) {
  Request* active = active_at(request, 0);
  return active == nullptr || active->is_done();
}

void start_activity(Entry& entry, Request& request) {
  request.send.done.store(false, std::memory_order_relaxed);
  try {
    request.activity->start(entry);
  } catch (...) {
    request.send.done.store(true, std::memory_order_relaxed);
    throw;
  }
}

void start_one(Entry& entry, Request& request) {
  request.operation().outcome = Errc::ok;
  if (request.role == Request::Role::receive) {
    if (request.receive.depends_on != fabric::no_peer) engine().post(request.receive);
  } else if (request.role == Request::Role::activity) {
    start_activity(entry, request);
  } else if (fabric::Send& send = request.send; send.peer != fabric::no_peer) {
    if (request.role == Request::Role::buffered_send) {
      send_buffered(entry, send, *request.comm);
    } else if (send.mode != fabric::SendMode::standard ||
               !engine().try_send(send.peer, send.envelope, send.data, fabric::Delivery::may_gather)) {
      engine().post(send);
    }
  }
  request.is_active = true;
}

}  // namespace

void wait(const RequestList& request, StatusOut status) {
  Entry entry = engine().enter();
  if (Request* active = active_at(request, 0)) {
    engine().wait(entry, NextDone{active->operation(), request});
    finish_one(entry, *active, request, 0, status, Then::retire);
  } else {
    give_empty(status);
  }
}

bool test(const RequestList& request, StatusOut status, Then then) {
  Entry entry = engine().enter();
  if (!look_once(entry, [&] { return is_over(request); })) return false;
  int index = 0;
  take_first_done(entry, request, index, status, then);
  return true;
}

void wait_all(const RequestList& requests, StatusOut statuses) {
  const RequestList list = requests;
  Entry entry = engine().enter();
  engine().flush();
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (!was_sent_at_once(list, index)) std::ignore = request_at(list, index);
  }
  Harvest harvest(entry, list, statuses, Then::retire);
  const std::size_t first = statuses.is_wanted() ? 0 : retire_while_plain(entry, requests);
  for (std::size_t index = first; index < list.size(); ++index) {
    Request* request = active_at(list, index);
    if (request != nullptr && !request->is_done()) {
      if (harvest.has_seen_death()) {
        harvest.leave_pending();
        continue;
      }
      engine().wait(entry, NextDone{request->operation(), requests});
    }
    harvest.take(request, index);
  }
  harvest.raise_any_failure();
}

bool test_all(const RequestList& requests, StatusOut statuses, Then then) {
  Entry entry = engine().enter();
  const auto all_are_done = [&] {
    const Survey survey(requests);
    return survey.done == survey.active;
  };
  if (!look_once(entry, all_are_done)) return false;
  Harvest harvest(entry, requests, statuses, then);
  for (std::size_t index = 0; index < requests.size(); ++index)
    harvest.take(active_at(requests, index), index);
  harvest.raise_any_failure();
  return true;
}

void wait_any(const RequestList& requests, int& index, StatusOut status) {
  index = undefined;
  Entry entry = engine().enter();
  wait_for_any(entry, requests);
  take_first_done(entry, requests, index, status, Then::retire);
}

void test_any(const RequestList& requests, int& index, int& flag, StatusOut status, Then then) {
  index = undefined;
  Entry entry = engine().enter();
  flag = look_once(entry, [&] { return Survey(requests).ends_wait_for_any(); }) ? 1 : 0;
  if (flag != 0) take_first_done(entry, requests, index, status, then);
}

void wait_some(const RequestList& requests, int& count, int* indices, StatusOut statuses) {
  Entry entry = engine().enter();
  engine().progress(entry);  // Or a request that is always done would starve the others.
  wait_for_any(entry, requests);
  take_all_done(entry, requests, count, indices, statuses, Then::retire);
}

void test_some(const RequestList& requests, int& count, int* indices, StatusOut statuses, Then then) {
  count = 0;
  Entry entry = engine().enter();
  if (look_once(entry, [&] { return Survey(requests).ends_wait_for_any(); })) {
    take_all_done(entry, requests, count, indices, statuses, then);
  }
}

void start(const RequestList& requests) {
  Entry entry = engine().enter();
  const auto startable_at = [&](std::size_t index) -> Request& {
    Request& request = required_at(requests, index);
    if (!request.is_persistent) reject_request(requests, index, "that request is not persistent");
    if (request.is_active) reject_request(requests, index, "that request is already active");
    return request;
  };
  for (std::size_t index = 1; index < requests.size(); ++index) startable_at(index);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    Request& request = startable_at(index);
    try {
      start_one(entry, request);
    } catch (Problem& problem) {
      if (!problem.subject) problem.subject = request.comm;
      throw;
    }
  }
}

void cancel(const RequestList& request) {
  Entry entry = engine().enter();
  Request& target = required_at(request, 0);
  if (target.role == Request::Role::receive) {
    engine().cancel(target.receive);
  } else if (target.role == Request::Role::activity) {
    if (target.is_active) target.activity->cancel(entry);
  } else {
    engine().cancel(target.send);
  }
  engine().flush();
}

void free_request(const RequestList& request) {
  Entry entry = engine().enter();
  Request& target = required_at(request, 0);
  if (target.role == Request::Role::activity) target.activity->let_go(entry);
  request_table.abandon(target);
  request.set_null(0);
}

}  // namespace weft::mpi
