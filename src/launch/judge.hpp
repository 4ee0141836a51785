#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "bootstrap/job.hpp"
#include "launch/ending.hpp"

namespace weft::launch {

/// What a job exits with, and its one message.
struct Verdict {
  /// The statuses are a shell's.
  [[nodiscard]] static Verdict on(const Error& error);

  int status = 0;
  std::string message;  ///< Empty if all went well.
};

/// Decides from what the ranks do whether a job has failed, whose fault that is, and when to end it.
class Judge {
 public:
  /// How long a job goes on after a rank has failed: often all ranks give up, and only one prints why.
  static constexpr Duration last_words = std::chrono::milliseconds(100);
  /// How long a vague or second-hand account of a failure waits for a better one.
  static constexpr Duration wait_for_cause = std::chrono::milliseconds(250);
  /// As last_words, before any rank has joined: the others may still be loading.
  static constexpr Duration wait_for_others = std::chrono::milliseconds(400);
  /// How long ranks get to act on a signal that asks the job to end.
  static constexpr Duration wait_after_signal = std::chrono::seconds(10);
  static constexpr int timed_out_status = 124;

  Judge(int ranks, const Clock& clock) : clock_(clock), ranks_(ranks) {}

  /// From here on a rank that dies inside the job is only shown to `mourn`, unless no rank is left after it.
  void allow_deaths(std::function<void(std::string_view what)> mourn) { mourn_ = std::move(mourn); }

  /// Messages then say where a rank ran.
  void name_hosts(std::function<std::string(int rank)> host_of) { host_of_ = std::move(host_of); }

  /// A wrapper may run several MPI programs in turn, so a rank may join again after it has left.
  void joined(int rank, bool wrapped);
  void left(int rank);
  void aborted(int rank, const bootstrap::Abort& cause);
  /// The process that joined from inside a wrapper has ended, in `call` unless that is empty.
  void wrapped_process_ended(int rank, Ending ending, std::string_view call);
  /// The process that the launcher started has ended.
  void child_ended(int rank, Ending ending, std::string_view call);
  /// The host of these ranks is gone, as `what` says. Returns those that this takes from a job that goes on.
  std::vector<int> lost(const std::vector<int>& ranks, const std::string& what);
  /// The launcher has got, and passed on, a signal that asks the job to end.
  void interrupted(int signal);
  /// A failure that the launcher found by itself.
  void condemn(Verdict verdict);

  /// When the ranks that are left must be ended, if ever.
  [[nodiscard]] std::optional<Instant> deadline() const noexcept { return deadline_; }
  /// What happens from here on is the launcher's doing, and nobody's fault.
  void close();
  [[nodiscard]] const Verdict& verdict() const noexcept { return verdict_; }

 private:
  enum class Stage : std::uint8_t { outside, inside, excused };
  enum class Evidence : std::uint8_t { none, hearsay, vague, firm };
  struct Rank {
    Stage stage = Stage::outside;
    int joins = 0;
    bool wrapped_process_runs = false;
    std::optional<Ending> child_ending;
  };

  void blame(int rank, int status, std::string_view what, Evidence evidence, std::optional<Duration> wait);
  void blame_for_ending(int rank, Ending ending, std::string_view call);
  /// Returns whether the job goes on without these ranks.
  bool survives(int deaths, Verdict otherwise);
  void blame_if_absent(int rank);
  void record(Verdict verdict, Evidence evidence, std::optional<Duration> wait);
  void end_within(Duration wait);

  [[nodiscard]] std::string name_of(int rank) const;

  const Clock& clock_;
  std::function<std::string(int rank)> host_of_;
  std::vector<Rank> ranks_;
  std::function<void(std::string_view what)> mourn_;
  int deaths_ = 0;
  int most_joins_ = 0;
  int signal_ = 0;
  Verdict verdict_;
  Evidence evidence_ = Evidence::none;
  std::optional<Instant> deadline_;
  bool closed_ = false;
};

}  // namespace weft::launch
