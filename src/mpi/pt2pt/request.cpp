#include "mpi/pt2pt/request.hpp"

#include <algorithm>
#include <bit>

#include "base/reserve.hpp"

namespace weft::mpi {

namespace {

constexpr Errc unsettled = Errc::try_again;

}  // namespace

constinit RequestTable request_table;

void Activity::finish(Ending ending) noexcept {
  const Errc otherwise = ending == Ending::failure ? Errc::invalid : unsettled;
  engine().complete(*operation_, ending == Ending::success ? Errc::ok : otherwise);
}

bool Request::settle(fabric::Entry& entry, bool is_last) {
  const Errc outcome = operation().outcome;
  return role == Role::activity && outcome == unsettled ? !activity->settle(entry, is_last)
                                                        : is_failure(outcome);
}

Problem Request::problem() const {
  if (role == Role::activity) return activity->problem();
  Problem problem = role == Role::receive ? problem_with(receive) : problem_with(send);
  problem.subject = comm;
  return problem;
}

void RequestTable::open() {
  if (size_ != 0) return;
  grow();
  for (const Request::Role role : {Request::Role::sent, Request::Role::from_nobody}) {
    Request& request = *std::exchange(unused_, unused_->next_unused);
    request.role = role;
    request.is_active = true;
  }
}

Request& RequestTable::make_activity(std::unique_ptr<Activity> activity) {
  Request& request = make_send(Data::of_bytes(nullptr, 0), Comm::self());
  request.role = Request::Role::activity;
  request.send.done.store(false, std::memory_order_relaxed);
  activity->operation_ = &request.send;
  request.activity = std::move(activity);
  return request;
}

Request& RequestTable::make_persistent_activity(std::unique_ptr<Activity> activity) {
  Request& request = make_activity(std::move(activity));
  request.send.done.store(true, std::memory_order_relaxed);
  request.is_persistent = true;
  request.is_active = false;
  return request;
}

void RequestTable::abandon(Request& request) noexcept {
  if (request.is_stalled()) request.receive.done.store(false, std::memory_order_relaxed);
  if (request.is_done()) {
    recycle(request);
    return;
  }
  request.is_active = request.is_persistent = false;
  if (request.role == Request::Role::send) count_abandoned_sends(1);
  request.operation().on_done = [](fabric::Operation& operation) {
    const fabric::Entry entry = engine().enter();
    auto& abandoned = reinterpret_cast<Request&>(operation);
    if (abandoned.role == Request::Role::send) request_table.count_abandoned_sends(-1);
    request_table.recycle(abandoned);
  };
}

bool RequestTable::has_abandoned_on(const Comm& comm) const noexcept {
  for (std::uint32_t index = 0; index < size_; ++index) {
    const Request& request = slabs_[index / slab_size][index % slab_size];
    if (request.comm.get() == &comm && !request.is_active && !request.is_persistent) return true;
  }
  return false;
}

void RequestTable::grow() {
  if (size_ == handles_per_kind) raise(ErrorClass::no_mem, "too many requests: 33,554,432 are pending");
  reserve::refuse_if_in_use();
  const std::uint32_t slabs = size_ / slab_size;
  if (slabs == 0 || std::has_single_bit(slabs)) {
    auto** larger = new Request*[std::max(2 * slabs, 1U)];
    std::copy_n(slabs_, slabs, larger);
    delete[] std::exchange(slabs_, larger);
  }
  Request* slab = slabs_[slabs] = new Request[slab_size];
  for (std::uint32_t i = slab_size; i-- > 0;) {
    slab[i].handle = make_handle(Kind::request, size_ + i);
    slab[i].next_unused = std::exchange(unused_, slab + i);
  }
  size_ += slab_size;
}

}  // namespace weft::mpi
