#include "base/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

namespace weft {

Result<Poller> Poller::open() {
  Fd epoll(::epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return fail_errno("epoll_create1");
  return Poller(std::move(epoll));
}

Result<> Poller::watch(int fd, Watcher& watcher) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return fail_errno("epoll_ctl");
  if (watchers_.size() <= static_cast<std::size_t>(fd)) watchers_.resize(fd + 1);
  watchers_[fd] = &watcher;
  return {};
}

void Poller::watch_writes(int fd, bool wanted) noexcept {
  epoll_event event{.events = wanted ? EPOLLIN | EPOLLOUT : EPOLLIN, .data = {.fd = fd}};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event);
}

void Poller::forget(int fd) noexcept {
  if (static_cast<std::size_t>(fd) >= watchers_.size() || watchers_[fd] == nullptr) return;
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  watchers_[fd] = nullptr;
}

bool Poller::dispatch() {
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) {
    const int fd = events[i].data.fd;
    if (Watcher* watcher = watchers_[fd]) watcher->on_ready(fd);
  }
  return count > 0;
}

Result<Bell> Bell::open() {
  Fd event(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event) return fail_errno("eventfd");
  return Bell(std::move(event));
}

void Bell::ring() const noexcept { ::eventfd_write(event_.get(), 1); }

Bell::Woken Bell::sleep(int also, Duration limit) const noexcept {
  std::array<pollfd, 2> set{{{.fd = event_.get(), .events = POLLIN}, {.fd = also, .events = POLLIN}}};
  const timespec timeout = to_timespec(limit);
  if (::ppoll(set.data(), set.size(), limit == forever ? nullptr : &timeout, nullptr) == 0) {
    return Woken::by_time;
  }
  eventfd_t rings = 0;
  const bool rung = set[0].revents != 0 && ::eventfd_read(event_.get(), &rings) == 0;
  return rung ? Woken::by_bell : Woken::by_descriptor;
}

}  // namespace weft
