#include "launch/loop.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::launch {

Result<> Loop::open() {
  return Poller::open()
      .and_then([&](Poller poller) {
        poller_.emplace(std::move(poller));
        return Signals::open();
      })
      .and_then([&](Signals signals) {
        signals_ = std::move(signals);
        return poller_->watch(signals_.fd(), *this);
      });
}

Result<> Loop::start_ticking() {
  return ticker_.open(*poller_, *this).map([&] { ticker_.set_running(true); });
}

bool Loop::run_until(FunctionRef<bool()> done, FunctionRef<Instant()> deadline) {
  while (!done()) {
    const Duration left = deadline() - real_clock().now();
    if (left <= Duration::zero()) return false;
    pollfd events{.fd = poller_->fd(), .events = POLLIN};
    const timespec limit = to_timespec(left);
    ::ppoll(&events, 1, &limit, nullptr);
    poller_->dispatch();
  }
  return true;
}

bool Loop::run_until(FunctionRef<bool()> done, Duration patience) {
  const Instant deadline = patience == forever ? Instant::max() : real_clock().now() + patience;
  return run_until(done, [&] { return deadline; });
}

void Loop::on_ready(int fd) {
  if (fd == ticker_.fd()) {
    if (ticker_.take_tick()) owner_.on_tick();
    return;
  }
  while (const auto number = signals_.next()) {
    if (*number != SIGCHLD) {
      owner_.on_signal(*number);
      continue;
    }
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;)
      owner_.on_child(pid, status);
  }
}

}  // namespace weft::launch
