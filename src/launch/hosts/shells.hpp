#pragma once

#include <map>

#include "launch/hosts/invitation.hpp"
#include "launch/message.hpp"
#include "launch/spawn.hpp"

namespace weft::launch {

/// A way to start agents on other hosts.
struct RemoteShell {
  [[nodiscard]] static RemoteShell choose(const Request& request, const std::string& weft, Duration patience);
  [[nodiscard]] std::vector<std::string> command_for(const std::vector<Guest>& guests) const;

  std::vector<std::string> command;
  std::string weft;      ///< The path of the executable, which is the same on all hosts.
  bool is_srun = false;  ///< One command then serves all hosts.

  static auto fields(auto& self) { return std::tie(self.command, self.weft, self.is_srun); }
};

/// The remote shells that this process runs. They are killed when it goes; the agents do not depend on them.
class Shells {
 public:
  /// The end of each is reported as `shell_ended`, once for each of its guests.
  explicit Shells(Mailbox& launcher) noexcept : launcher_(launcher) {}

  void invite(const RemoteShell& shell, Invitation invitation, const std::vector<Guest>& guests);
  void on_child(pid_t pid, int wait_status);
  [[nodiscard]] bool have_ended() const noexcept { return running_.empty(); }

 private:
  struct Running {
    Child child;
    std::string name;
    Fd output;
    std::vector<Guest> guests;
  };

  Result<> start(const RemoteShell& shell, const Invitation& invitation);

  Mailbox& launcher_;
  std::map<pid_t, Running> running_;
};

}  // namespace weft::launch
