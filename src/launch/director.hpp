#pragma once

#include <map>

#include "launch/hosts/layout.hpp"
#include "launch/judge.hpp"
#include "launch/message.hpp"

namespace weft::launch {

/// The one place that sees a whole job. It takes the hosts' reports to the judge, runs the ranks' exchange,
/// spreads the news of deaths and passes answers on. It does no I/O but to show warnings.
class Director {
 public:
  Director(const Layout& layout, bool survives, Mailbox& all_hosts, const Clock& clock);

  [[nodiscard]] Judge& judge() noexcept { return judge_; }

  void hear(int host, const Message& report);
  /// Nothing more will come from the host. `what` says why, as a whole sentence.
  void lose(int host, const std::string& what);

  /// The ranks of every host are about to start.
  void note_start();
  [[nodiscard]] bool has_started() const noexcept { return has_started_; }
  [[nodiscard]] std::vector<std::string> hosts_not_ready() const;
  [[nodiscard]] bool has_ranks_running(int host) const { return hosts_[host] == Stage::running; }
  [[nodiscard]] bool has_ranks_running() const;

  /// `listener` gets the answers to questions.
  void pass_answers_to(std::function<void(std::uint32_t serial, Portraits)> listener) {
    on_answer_ = std::move(listener);
  }
  /// Answers for a host whose ranks do not run.
  void answer_for(int host, const Question& question) const;

 private:
  enum class Stage : std::uint8_t { preparing, ready, running, ended };

  /// These return whether the report was well-formed.
  bool hear_of_host(int host, const Message& report);
  bool hear_of_rank(int rank, const Message& report);
  void contribute(int rank, Blob part);
  void announce(const std::vector<int>& deaths);
  void give_up(int rank, int on);
  [[nodiscard]] std::string placed(int host, const std::string& text) const;

  const Layout& layout_;
  bool survives_;
  Mailbox& all_hosts_;
  Judge judge_;
  std::vector<Stage> hosts_;
  bool has_started_ = false;
  std::vector<Blob> parts_;
  std::size_t contributions_ = 0;
  bool has_announced_death_ = false;
  std::vector<bool> is_given_up_;
  std::map<int, int> complainers_;  // Who gave each up.
  std::vector<bool> has_died_;
  std::function<void(std::uint32_t serial, Portraits)> on_answer_;
};

}  // namespace weft::launch
