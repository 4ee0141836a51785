#include "launch/supervisor.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/log.hpp"

namespace weft::launch {

Supervisor::Supervisor(Poller& poller, Mailbox& launcher)
    : poller_(poller), launcher_(launcher), switchboard_(poller, *this) {}

Result<> Supervisor::open() {
  // A rank whose wrapper has gone stays our descendant, which is what lets its peers read its memory.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return switchboard_.open();
}

void Supervisor::add(const bootstrap::Place& place, Child child) {
  ranks_[place.rank] = {.place = place, .child = std::move(child), .child_runs = true};
  switchboard_.expect(place.rank);
}

void Supervisor::pass_on(int signal) const {
  for (const auto& [number, rank] : ranks_) {
    if (signal == SIGUSR1 || signal == SIGUSR2) {
      // These are meant for the program, and would kill a shell around it.
      if (rank.wrapped) rank.wrapped->signal(signal);
      if (!rank.wrapped && rank.child_runs) ::kill(rank.child.pid, signal);
      continue;
    }
    if (rank.child_runs) ::kill(-rank.child.pid, signal);
    if (rank.child_runs && ::getpgid(rank.child.pid) != rank.child.pid) ::kill(rank.child.pid, signal);
    if (rank.wrapped && (!rank.child_runs || ::getpgid(rank.wrapped->pid()) != rank.child.pid)) {
      rank.wrapped->signal(signal);
    }
  }
}

void Supervisor::kill(int rank) {
  const auto found = ranks_.find(rank);
  if (found == ranks_.end()) return;
  switchboard_.catch_up(rank);  // A rank that has closed its links said so before any peer could notice.
  if (found->second.has_left || switchboard_.is_leaving(rank)) return;
  if (const pid_t pid = found->second.member.value_or(0); pid > 0) ::kill(pid, SIGKILL);
}

void Supervisor::ask(const Question& question) {
  Portraits glimpses;
  for (const auto& [number, rank] : ranks_) {
    if (!question.is_for(number)) continue;
    const bool can_say_more = glimpses.emplace_back(glimpse_of(rank)).state == Portrait::State::silent;
    if (can_say_more && question.depth != bootstrap::Depth::glimpse) switchboard_.ask(number, pack(question));
  }
  launcher_.tell(Topic::answer, question.serial, glimpses);
}

Portrait Supervisor::glimpse_of(const Rank& rank) const {
  using State = Portrait::State;
  const int number = rank.place.rank;
  if (rank.has_died) return {number, State::dead};
  if (rank.has_left || (!rank.member && !rank.child_runs)) return {number, State::finished};
  const pid_t process = rank.member.value_or(rank.child.pid);
  const State otherwise = rank.member && switchboard_.has_table(number) ? State::silent : State::starting;
  return {.rank = number,
          .state = is_stopped(process) ? State::stopped : otherwise,
          .process = process,
          .call = rank.member ? switchboard_.call_of(number) : ""};
}

void Supervisor::on_ready(int fd) {
  for (auto& [number, rank] : ranks_) {
    if (rank.wrapped && rank.wrapped->fd() == fd) check_wrapped_process(rank);
  }
}

void Supervisor::on_child(pid_t pid, int wait_status) {
  const auto found = std::ranges::find_if(ranks_, [&](const auto& entry) {
    const Rank& rank = entry.second;
    return (rank.child_runs && rank.child.pid == pid) || (rank.wrapped && rank.wrapped->pid() == pid);
  });
  if (found == ranks_.end()) return;
  auto& [number, rank] = *found;
  if (WIFSTOPPED(wait_status)) return explain_stop(number, WSTOPSIG(wait_status));

  const Ending ending = Ending::from_wait_status(wait_status);
  switchboard_.catch_up(number);
  if (rank.child.pid != pid) return on_wrapped_process_end(rank, ending);
  check_wrapped_process(rank);
  rank.child_runs = false;
  if (rank.member == pid) lose_member(rank);
  launcher_.tell(Topic::child_ended, number, ending, switchboard_.call_of(number));
  report_if_all_ended();
}

/// Other stops are somebody's wish. These would look like a hang.
void Supervisor::explain_stop(int rank, int signal) {
  if (signal != SIGTTIN && signal != SIGTTOU) return;
  launcher_.tell(Topic::notice, LogLevel::warning,
                 fmt::format("rank {} has stopped, because it uses the terminal itself. "
                             "Ranks can only use their standard streams",
                             rank));
}

void Supervisor::report_if_all_ended() {
  const auto runs = [](const auto& entry) { return entry.second.child_runs || entry.second.wrapped; };
  if (std::ranges::none_of(ranks_, runs)) launcher_.tell(Topic::all_ended);
}

void Supervisor::check_wrapped_process(Rank& rank) {
  if (!rank.wrapped || !is_readable(rank.wrapped->fd())) return;
  const Ending ending = rank.wrapped->ending();
  switchboard_.catch_up(rank.place.rank);
  on_wrapped_process_end(rank, ending);
}

void Supervisor::on_wrapped_process_end(Rank& rank, Ending ending) {
  if (!rank.wrapped) return;
  if (rank.wrapped->fd() >= 0) poller_.forget(rank.wrapped->fd());
  rank.wrapped.reset();
  lose_member(rank);
  launcher_.tell(Topic::wrapped_ended, rank.place.rank, ending, switchboard_.call_of(rank.place.rank));
  report_if_all_ended();
}

void Supervisor::lose_member(Rank& rank) {
  if (rank.member && !rank.has_left) {
    rank.has_died = true;
    launcher_.tell(Topic::died, rank.place.rank);
  }
  rank.member.reset();
}

std::optional<bootstrap::Place> Supervisor::on_hello(int rank, pid_t pid) {
  Rank& record = ranks_.at(rank);
  check_wrapped_process(record);
  const bool after_exec = record.member == pid && record.has_left;
  if (record.member && !after_exec) return std::nullopt;

  if (pid != record.child.pid && !record.wrapped) {
    auto watched = WrappedProcess::adopt(pid).and_then([&](WrappedProcess process) {
      const int fd = record.wrapped.emplace(std::move(process)).fd();
      return fd < 0 ? Result<>() : poller_.watch(fd, *this);
    });
    if (!watched) on_trouble(fmt::format("cannot watch rank {}: {}", rank, watched.error().message));
  }
  record.member = pid;
  record.has_left = record.has_died = false;
  launcher_.tell(Topic::joined, rank, record.wrapped.has_value());
  return record.place;
}

void Supervisor::on_leave(int rank) {
  ranks_.at(rank).has_left = true;
  launcher_.tell(Topic::left, rank);
}

void Supervisor::on_hang_up(int rank) {
  // With no pidfd, this is the only sign of its end that we will get.
  Rank& record = ranks_.at(rank);
  if (!record.wrapped || record.wrapped->fd() >= 0) return;
  record.wrapped->spare();
  on_wrapped_process_end(record, record.wrapped->ending());
}

}  // namespace weft::launch
