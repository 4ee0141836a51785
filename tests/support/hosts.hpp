#pragma once

#include "support/command.hpp"

namespace weft::test {

/// Hosts named host0, host1... Each is a network namespace with one interface, eth0, on a common bridge.
///
/// Making them moves this process for good, so it must have no other thread yet. It becomes the host `head`,
/// which holds the bridge, and gets a /run and an /etc/hosts of its own. Nothing leads outside, and nothing
/// is left when the process ends. Every step throws if it fails.
class Hosts {
 public:
  static constexpr int head = -1;

  /// Why this machine cannot have such hosts, for a test to skip with. Empty if it can.
  [[nodiscard]] static std::string obstacle();

  explicit Hosts(int count);
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;
  /// Kills whatever still runs on them.
  ~Hosts();

  [[nodiscard]] static std::string name(int host);
  /// 10.77.0.1 for the head, 10.77.0.2 for host0, and so on.
  [[nodiscard]] static std::string address(int host);
  /// Such as "host0:2,host1:2", for --hosts.
  [[nodiscard]] std::string list(int ranks_each) const;

  /// For --rsh. As with ssh, a shell reads the command, which gets a bare environment and outlives its
  /// caller.
  [[nodiscard]] static std::string rsh();
  /// The same command, to be run on a host.
  [[nodiscard]] static Command on(int host, Command command);
  /// Runs a shell script on a host, such as to give it another interface, and returns its output.
  std::string shell(int host, const std::string& script) const;

  /// Drops all that comes to the host from the bridge, or leaves it.
  void cut(int host) const;
  void mend(int host) const;
  /// Resets every TCP connection that the host has now, and returns how many. New ones get through.
  int reset_connections(int host) const;

  [[nodiscard]] static std::vector<pid_t> processes_on(int host);
  /// Waits until no process is left on the host. False if one outlasts the limit.
  [[nodiscard]] static bool empties(int host, std::chrono::seconds limit = std::chrono::seconds(20));

 private:
  int count_;
};

}  // namespace weft::test
