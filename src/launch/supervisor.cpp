#include "launch/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/log.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::launch {
namespace {

/// Other stops are somebody's wish. These would look like a hang.
void explain_stop(int rank, int signal) {
  if (signal != SIGTTIN && signal != SIGTTOU) return;
  Log().warning(
      fmt::format("rank {} has stopped, because it uses the terminal itself. "
                  "Ranks can only use their standard streams",
                  rank));
}

}  // namespace

Supervisor::Supervisor(int ranks, Poller poller, Signals signals)
    : poller_(std::move(poller)),
      signals_(std::move(signals)),
      switchboard_(ranks, poller_, *this),
      judge_(ranks, real_clock()),
      ranks_(ranks) {}

Result<> Supervisor::open() {
  // A rank whose wrapper has gone stays our descendant, which is what lets its peers read its memory.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return switchboard_.open().and_then([&] { return poller_.watch(signals_.fd(), *this); });
}

void Supervisor::add(const bootstrap::Place& place, Child child) {
  ranks_[place.rank] = {.place = place, .child = std::move(child), .child_runs = true};
}

Verdict Supervisor::watch(std::optional<Duration> timeout) {
  const Instant time_up = timeout ? real_clock().now() + *timeout : Instant::max();
  if (wait_for_ranks([&] { return std::min(time_up, judge_.deadline().value_or(time_up)); })) {
    return judge_.verdict();
  }
  if (timeout && real_clock().now() >= time_up) {
    judge_.condemn({Judge::timed_out_status,
                    fmt::format("the job timed out after {:g} s{}",
                                std::chrono::duration<double>(*timeout).count(), describe_calls())});
  }
  judge_.close();
  end_ranks();
  return judge_.verdict();
}

bool Supervisor::wait_for_ranks(FunctionRef<Instant()> deadline) {
  while (std::ranges::any_of(ranks_, [](const Rank& rank) { return rank.child_runs || rank.wrapped; })) {
    const Duration left = deadline() - real_clock().now();
    if (left <= Duration::zero()) return false;
    pollfd events{.fd = poller_.fd(), .events = POLLIN};
    const timespec limit = to_timespec(left);
    ::ppoll(&events, 1, &limit, nullptr);
    poller_.dispatch();
  }
  return true;
}

void Supervisor::end_ranks() {
  const auto signal_and_wait = [&](int number, Duration patience) {
    signal_everyone(number);
    const Instant deadline = real_clock().now() + patience;
    return wait_for_ranks([&] { return deadline; });
  };
  // Even SIGKILL takes a while with much memory, and for ever inside a hung file system.
  if (!signal_and_wait(SIGTERM, time_to_die)) signal_and_wait(SIGKILL, std::chrono::seconds(10));
}

void Supervisor::signal_everyone(int number) const {
  for (const Rank& rank : ranks_) {
    if (rank.child_runs) ::kill(-rank.child.pid, number);
    if (rank.child_runs && ::getpgid(rank.child.pid) != rank.child.pid) ::kill(rank.child.pid, number);
    if (rank.wrapped && (!rank.child_runs || ::getpgid(rank.wrapped->pid()) != rank.child.pid)) {
      rank.wrapped->signal(number);
    }
  }
}

std::string Supervisor::describe_calls() const {
  std::map<std::string, std::vector<int>> ranks_by_call;
  for (const Rank& rank : ranks_) {
    const std::string call = rank.member ? switchboard_.call_of(rank.place.rank) : "";
    if (!call.empty()) ranks_by_call[call].push_back(rank.place.rank);
  }
  std::string text;
  for (const auto& [call, ranks] : ranks_by_call) {
    text += fmt::format(", {}rank{} {} in {}", text.empty() ? "with " : "", ranks.size() == 1 ? "" : "s",
                        format_list(ranks), call);
  }
  return text;
}

void Supervisor::on_ready(int fd) {
  if (fd == signals_.fd()) {
    while (const auto number = signals_.next()) on_signal(*number);
    return;
  }
  for (const Rank& rank : ranks_) {
    if (rank.wrapped && rank.wrapped->fd() == fd) check_wrapped_process(rank.place.rank);
  }
}

void Supervisor::on_signal(int number) {
  if (number == SIGCHLD) return collect_children();
  if (number == SIGUSR1 || number == SIGUSR2) {
    // These are meant for the program, and would kill a shell around it.
    for (const Rank& rank : ranks_) {
      if (rank.wrapped) {
        rank.wrapped->signal(number);
      } else if (rank.child_runs) {
        ::kill(rank.child.pid, number);
      }
    }
    return;
  }
  if (Signals::asks_for_end(number)) judge_.interrupted(number);
  signal_everyone(number);
  if (number == SIGTSTP) ::raise(SIGSTOP);
}

void Supervisor::collect_children() {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    const auto found = std::ranges::find_if(ranks_, [&](const Rank& rank) {
      return (rank.child_runs && rank.child.pid == pid) || (rank.wrapped && rank.wrapped->pid() == pid);
    });
    if (found == ranks_.end()) continue;
    const int rank = found->place.rank;
    if (WIFSTOPPED(status)) {
      explain_stop(rank, WSTOPSIG(status));
      continue;
    }
    const Ending ending = Ending::from_wait_status(status);
    switchboard_.catch_up(rank);
    if (found->child.pid != pid) {
      on_wrapped_process_end(rank, ending);
      continue;
    }
    check_wrapped_process(rank);
    found->child_runs = false;
    if (found->member == pid) lose_member(*found);
    judge_.child_ended(rank, ending, switchboard_.call_of(rank));
  }
}

void Supervisor::check_wrapped_process(int rank) {
  const std::optional<WrappedProcess>& wrapped = ranks_[rank].wrapped;
  if (!wrapped || !is_readable(wrapped->fd())) return;
  const Ending ending = wrapped->ending();
  switchboard_.catch_up(rank);
  on_wrapped_process_end(rank, ending);
}

void Supervisor::on_wrapped_process_end(int rank, Ending ending) {
  Rank& record = ranks_[rank];
  if (!record.wrapped) return;
  if (record.wrapped->fd() >= 0) poller_.forget(record.wrapped->fd());
  record.wrapped.reset();
  lose_member(record);
  judge_.wrapped_process_ended(rank, ending, switchboard_.call_of(rank));
}

void Supervisor::lose_member(Rank& rank) {
  // The first death says it all, and the rest would cost the square of the job's size.
  if (rank.member && !rank.has_left && (rank.place.survives || !std::exchange(has_announced_death_, true))) {
    switchboard_.announce_death(rank.place.rank);
  }
  rank.member.reset();
}

std::optional<bootstrap::Place> Supervisor::on_hello(int rank, pid_t pid) {
  Rank& record = ranks_[rank];
  check_wrapped_process(rank);
  const bool after_exec = record.member == pid && record.has_left;
  if (record.child.pid == 0 || (record.member && !after_exec)) return std::nullopt;

  if (pid != record.child.pid && !record.wrapped) {
    auto watched = WrappedProcess::adopt(pid).and_then([&](WrappedProcess process) {
      const int fd = record.wrapped.emplace(std::move(process)).fd();
      return fd < 0 ? Result<>() : poller_.watch(fd, *this);
    });
    if (!watched) on_trouble(fmt::format("cannot watch rank {}: {}", rank, watched.error().message));
  }
  record.member = pid;
  record.has_left = false;
  judge_.joined(rank, record.wrapped.has_value());
  return record.place;
}

void Supervisor::on_exchanged() {
  if (!ranks_.front().place.survives) return;
  judge_.allow_deaths([](std::string_view what) { Log().warning(fmt::format("{}; the job goes on", what)); });
}

void Supervisor::on_lost_touch(int rank, int with) {
  Rank& lost = ranks_[with];
  if (ranks_[rank].is_given_up || lost.has_left || lost.member.value_or(0) <= 0) return;
  lost.is_given_up = true;
  ::kill(*lost.member, SIGKILL);
}

void Supervisor::on_leave(int rank) {
  ranks_[rank].has_left = true;
  judge_.left(rank);
}

void Supervisor::on_hang_up(int rank) {
  // With no pidfd, this is the only sign of its end that we will get.
  std::optional<WrappedProcess>& wrapped = ranks_[rank].wrapped;
  if (!wrapped || wrapped->fd() >= 0) return;
  wrapped->spare();
  on_wrapped_process_end(rank, wrapped->ending());
}

}  // namespace weft::launch
