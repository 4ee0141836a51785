#include "launch/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace weft::launch {
namespace {

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

sigset_t ending_set() noexcept {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : ending_signals) ::sigaddset(&set, number);
  return set;
}

bool is_ignored(int number) noexcept {
  struct sigaction action{};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Result<Signals> Signals::open() {
  // Were it ignored, the kernel would throw the ranks' statuses away.
  std::signal(SIGCHLD, SIG_DFL);

  sigset_t set = ending_set();
  if (is_ignored(SIGHUP)) ::sigdelset(&set, SIGHUP);  // As nohup asks.
  for (const int number : {SIGCHLD, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT}) ::sigaddset(&set, number);
  Signals signals;
  signals.fd_.reset(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals.fd_) return fail_errno("signalfd");

  // Blocked, these three become errors of the read or write that would have raised them.
  for (const int number : {SIGPIPE, SIGTTIN, SIGXFSZ}) ::sigaddset(&set, number);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return signals;
}

std::optional<int> Signals::next() const noexcept {
  signalfd_siginfo info{};
  if (::read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

void Signals::release() noexcept {
  const sigset_t set = ending_set();
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

bool Signals::asks_for_end(int number) noexcept { return std::ranges::count(ending_signals, number) != 0; }

}  // namespace weft::launch
