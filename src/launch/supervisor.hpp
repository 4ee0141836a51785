#pragma once

#include "launch/message.hpp"
#include "launch/spawn.hpp"
#include "launch/switchboard.hpp"
#include "launch/wrapped_process.hpp"

namespace weft::launch {

/// Watches the processes of a job's ranks on this host, and reports all that they do to the launcher.
/// Whatever still runs in their process groups is killed when this object goes.
class Supervisor final : Watcher, Switchboard::Listener, Pinned {
 public:
  Supervisor(Poller& poller, Mailbox& launcher);
  [[nodiscard]] Result<> open();

  [[nodiscard]] const std::string& job_name() const noexcept { return switchboard_.name(); }
  [[nodiscard]] Switchboard& switchboard() noexcept { return switchboard_; }

  void add(const bootstrap::Place& place, Child child);
  /// The child need not be a rank.
  void on_child(pid_t pid, int wait_status);
  void report_if_all_ended();

  void pass_on(int signal) const;
  /// Does nothing unless the rank is here, inside the job, and not on its way out.
  void kill(int rank);
  /// Answers with what can be seen from outside, and passes the question on to the ranks that can say more.
  void ask(const Question& question);

 private:
  struct Rank {
    bootstrap::Place place;
    Child child;
    bool child_runs = false;
    std::optional<WrappedProcess> wrapped;
    std::optional<pid_t> member;  // The process that has joined as this rank, while it lives.
    bool has_left = false;
    bool has_died = false;
  };

  void on_ready(int fd) override;
  std::optional<bootstrap::Place> on_hello(int rank, pid_t pid) override;
  void on_contribution(int rank, const Blob& part) override {
    launcher_.tell(Topic::contribution, rank, part);
  }
  void on_lost_touch(int rank, int with) override { launcher_.tell(Topic::lost_touch, rank, with); }
  void on_answer(const Blob& body) override {
    launcher_.post({Topic::answer, std::make_shared<const Blob>(body)});
  }
  void on_leave(int rank) override;
  void on_abort(int rank, const Blob& cause) override { launcher_.tell(Topic::aborted, rank, cause); }
  void on_hang_up(int rank) override;
  void on_trouble(std::string message) override { launcher_.tell(Topic::trouble, 1, message); }

  [[nodiscard]] Portrait glimpse_of(const Rank& rank) const;
  void explain_stop(int rank, int signal);
  void check_wrapped_process(Rank& rank);
  void on_wrapped_process_end(Rank& rank, Ending ending);
  void lose_member(Rank& rank);

  Poller& poller_;
  Mailbox& launcher_;
  Switchboard switchboard_;
  std::map<int, Rank> ranks_;
};

}  // namespace weft::launch
