#pragma once

#include "base/function_ref.hpp"
#include "launch/judge.hpp"
#include "launch/signals.hpp"
#include "launch/spawn.hpp"
#include "launch/switchboard.hpp"
#include "launch/wrapped_process.hpp"

namespace weft::launch {

/// Watches a job's processes until none is left, and ends them when the judge says so.
/// Whatever still runs in their process groups is killed when this object goes.
class Supervisor final : Watcher, Switchboard::Listener, Pinned {
 public:
  /// Between SIGTERM and SIGKILL.
  static constexpr Duration time_to_die = std::chrono::milliseconds(300);

  Supervisor(int ranks, Poller poller, Signals signals);
  [[nodiscard]] Result<> open();

  [[nodiscard]] const std::string& job_name() const noexcept { return switchboard_.name(); }

  void add(const bootstrap::Place& place, Child child);
  /// The job could not be started in full.
  void give_up(Verdict verdict) { judge_.condemn(std::move(verdict)); }

  [[nodiscard]] Verdict watch(std::optional<Duration> timeout);

 private:
  struct Rank {
    bootstrap::Place place;
    Child child;
    bool child_runs = false;
    std::optional<WrappedProcess> wrapped;
    std::optional<pid_t> member;  // The process that has joined as this rank, while it lives.
    bool has_left = false;
    bool is_given_up = false;
  };

  void on_ready(int fd) override;
  std::optional<bootstrap::Place> on_hello(int rank, pid_t pid) override;
  void on_exchanged() override;
  void on_lost_touch(int rank, int with) override;
  void on_leave(int rank) override;
  void on_abort(int rank, const bootstrap::Abort& cause) override { judge_.aborted(rank, cause); }
  void on_hang_up(int rank) override;
  void on_trouble(std::string message) override { judge_.condemn({1, std::move(message)}); }

  void on_signal(int number);
  void collect_children();
  void check_wrapped_process(int rank);
  void lose_member(Rank& rank);
  void on_wrapped_process_end(int rank, Ending ending);

  /// Handles events until no rank is left, or until `deadline()`, which events may change. True if the
  /// former.
  bool wait_for_ranks(FunctionRef<Instant()> deadline);
  void end_ranks();
  void signal_everyone(int number) const;
  [[nodiscard]] std::string describe_calls() const;

  Poller poller_;
  Signals signals_;
  Switchboard switchboard_;
  Judge judge_;
  std::vector<Rank> ranks_;
  bool has_announced_death_ = false;
};

}  // namespace weft::launch
