#pragma once

#include <map>

#include "base/poller.hpp"
#include "base/shared_memory.hpp"
#include "bootstrap/channel.hpp"
#include "bootstrap/job.hpp"

namespace weft::launch {

/// The launcher's end of the bootstrap protocol: it admits this host's ranks, and talks with them.
class Switchboard final : Watcher, Pinned {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// The process `pid` wants to be this rank. Returns its place, or nothing if the rank is taken.
    virtual std::optional<bootstrap::Place> on_hello(int rank, pid_t pid) = 0;
    virtual void on_contribution(int rank, const Blob& part) = 0;
    virtual void on_lost_touch(int rank, int with) = 0;
    virtual void on_answer(const Blob& body) = 0;
    virtual void on_leave(int rank) = 0;
    virtual void on_abort(int rank, const Blob& cause) = 0;
    /// This is not a death: the process may have called exec.
    virtual void on_hang_up(int rank) = 0;
    /// The job cannot go on.
    virtual void on_trouble(std::string message) = 0;
  };

  Switchboard(Poller& poller, Listener& listener);
  [[nodiscard]] Result<> open();

  /// The value of WEFT_JOB.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  void expect(int rank) { lines_.try_emplace(rank); }
  /// Ends the exchange, to which every rank of the job has contributed.
  void publish(Bytes table);
  /// Hears all that a rank has said so far. Call it before acting on the rank's end.
  void catch_up(int rank);
  /// Whether it has begun to close its links, as far as we have heard.
  [[nodiscard]] bool is_leaving(int rank) const { return lines_.at(rank).is_leaving; }
  /// Tells the ranks that have their table.
  void announce_death(int rank);
  [[nodiscard]] bool has_table(int rank) const { return lines_.at(rank).has_table; }
  /// Does nothing if the rank has left many questions unanswered.
  void ask(int rank, Bytes question);
  /// The call that the rank is in, or died in. Empty if none.
  [[nodiscard]] std::string call_of(int rank) const;

 private:
  struct Caller {
    bootstrap::Channel channel;
    std::optional<pid_t> pid;
    std::optional<int> rank;
  };
  struct Line {
    int fd = -1;
    Mapping call_page;
    bool has_contributed = false;
    bool has_table = false;
    bool is_leaving = false;
    int open_questions = 0;
  };

  void on_ready(int fd) override;
  void accept_callers();
  void serve(Caller& caller);
  Result<> greet(Caller& caller, const bootstrap::Frame& frame);
  Result<> hear(int rank, bootstrap::Frame& frame);
  Result<> contribute(int rank, const Blob& part);
  void tell(const Line& line, bootstrap::Kind kind, Bytes body);
  void hang_up(Caller& caller, const Error& cause);

  Poller& poller_;
  Listener& listener_;
  std::string name_;
  Fd socket_;
  std::map<int, Caller> callers_;  // By descriptor.
  std::map<int, Line> lines_;      // By rank.
};

}  // namespace weft::launch
