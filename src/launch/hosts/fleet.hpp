#pragma once

#include "base/settings.hpp"
#include "bootstrap/lines/gate.hpp"
#include "bootstrap/lines/line.hpp"
#include "launch/director.hpp"
#include "launch/hosts/errands.hpp"
#include "launch/hosts/tunnel.hpp"

namespace weft::launch {

/// The launcher's agents on the other hosts. What is posted to it goes to all of them.
///
/// They start one another, as a tree, since a login takes long. But each has its own line to the launcher,
/// so that the loss of one host takes no other with it.
class Fleet final : public Mailbox, Pinned {
 public:
  /// How many agents the launcher, and each agent, starts.
  static constexpr std::size_t fan_out = 8;

  struct Plan {
    const Request& request;
    const Layout& layout;
    const Settings& settings;
    const Output::Style& style;
    const Key& key;
    const std::string& prefix;
  };

  Fleet(const Plan& plan, Poller& poller, Director& director);

  /// Sends for the agents. `input` is a pipe for the rank that reads it, if that is on another host.
  [[nodiscard]] Result<> open(Output& output, Fd input);
  void post(const Message& order) override;
  void post_to(int host, const Message& order) { agents_.at(host).line.post(order); }
  void on_child(pid_t pid, int wait_status) { shells_.on_child(pid, wait_status); }
  void on_tick();

  /// The job is over. A host that has not ended its ranks by now is not waited for.
  void wind_down(Duration linger);
  [[nodiscard]] bool has_all_output() const;
  void dismiss();
  [[nodiscard]] bool has_gone() const;

 private:
  enum class Stage : std::uint8_t { invited, present, gone };
  struct Agent {
    Agent(Fleet& fleet, int host);

    Guest guest;
    bootstrap::Line line;
    Tunnel tunnel;
    Stage stage = Stage::invited;
    std::uint64_t identity = 0;
    bool is_invited_by_us = false;
    std::vector<Guest> guests;
    std::string shell_account;  // How its remote shell ended, once it has.
    Duration awaited{};
  };
  class ShellReports final : public Mailbox {
   public:
    explicit ShellReports(Fleet& fleet) noexcept : fleet_(fleet) {}
    void post(const Message& report) override { fleet_.on_shell_ended(report); }

   private:
    Fleet& fleet_;
  };

  void invite(const std::vector<Guest>& guests);
  void admit(const bootstrap::Knock& knock, Fd socket);
  void hear(Agent& agent, const Message& report);
  void on_shell_ended(const Message& report);
  void check_on(Agent& agent);
  void lose(Agent& agent, const std::string& why);
  static void let_go(Agent& agent);

  Request request_;
  const Layout& layout_;
  Output::Style style_;
  net::PortRange ports_;
  Log log_;
  Poller& poller_;
  Director& director_;
  Invitation invitation_;
  RemoteShell shell_;
  ShellReports shell_reports_{*this};
  Shells shells_{shell_reports_};
  bootstrap::Gate gate_;
  std::map<int, Agent> agents_;  // By host.
  bool is_dismissed_ = false;
};

}  // namespace weft::launch
