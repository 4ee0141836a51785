#include "base/beacon.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace weft {

Result<Beacon> Beacon::open() {
  Beacon beacon;
  beacon.event_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (beacon.event_) beacon.set_.reset(::epoll_create1(EPOLL_CLOEXEC));
  if (!beacon.set_ || !beacon.follow(beacon.event_.get())) return fail_errno("making a queue's descriptor");
  return beacon;
}

bool Beacon::follow(int fd) const noexcept {
  epoll_event event{.events = EPOLLIN};
  return ::epoll_ctl(set_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void Beacon::stop_following(int fd) const noexcept { ::epoll_ctl(set_.get(), EPOLL_CTL_DEL, fd, nullptr); }

void Beacon::raise() noexcept {
  if (!std::exchange(is_raised_, true)) ::eventfd_write(event_.get(), 1);
}

void Beacon::lower() noexcept {
  if (eventfd_t count = 0; std::exchange(is_raised_, false)) ::eventfd_read(event_.get(), &count);
}

}  // namespace weft
