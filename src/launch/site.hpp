#pragma once

#include "launch/judge.hpp"
#include "launch/placement/placement.hpp"
#include "launch/request.hpp"
#include "launch/streams/output.hpp"
#include "launch/supervisor.hpp"

namespace weft::launch {

/// The part of a job that falls to one host.
struct Assignment {
  Request request;
  std::vector<int> ranks;  ///< Ascending.
  bool spans_hosts = false;

  /// Each rank has a program.
  [[nodiscard]] bool is_sound() const noexcept;
  static auto fields(auto& self) { return std::tie(self.request, self.ranks, self.spans_hosts); }
};

/// Carries out an assignment, in the launcher itself or in its agent on another host. It decides nothing:
/// it obeys the launcher's orders, and reports to it. Its processes are killed when it goes.
class Site : Pinned {
 public:
  /// `prefix` is where Weft is installed.
  Site(Assignment assignment, std::string prefix, Poller& poller, Mailbox& launcher);

  /// Finds all that can be found wrong before any rank starts, and reports `ready` or `trouble`.
  void prepare();
  /// `input` is for the rank that reads it, if that is here. `output` must not have started yet.
  void start(const Key& key, int input, Output& output);
  void obey(const Message& order);
  void on_child(pid_t pid, int wait_status) { supervisor_.on_child(pid, wait_status); }

 private:
  Result<> check_programs();
  Result<> choose_placement();
  Result<> start_ranks(const Key& key, int input, Output& output);
  Result<Child> start_rank(const bootstrap::Place& place, int input, Output& output);
  [[nodiscard]] int program_of(int rank) const;
  void complain(const Error& error);

  Request request_;
  std::vector<int> ranks_;
  bool spans_hosts_;
  std::string prefix_;
  Mailbox& launcher_;
  std::map<int, std::string> executables_;  // By program, for those that run here.
  Placement placement_;
  Supervisor supervisor_;
};

}  // namespace weft::launch
