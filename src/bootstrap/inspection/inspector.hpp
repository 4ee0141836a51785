#pragma once

#include "base/alarm.hpp"
#include "bootstrap/inspection/deadlock_watch.hpp"
#include "bootstrap/inspection/desk.hpp"

namespace weft::bootstrap {

/// The one place in a job that gathers its ranks' portraits: for `weft inspect`, and to watch for a deadlock.
class Inspector : Pinned {
 public:
  class Subject {
   public:
    virtual ~Subject() = default;
    /// Whatever answers go to hear(), now or later.
    virtual void ask(const Question& question) = 0;
    virtual void on_deadlock(Picture picture) = 0;
  };

  /// How long a rank may take to answer before it is shown as silent.
  static constexpr Duration patience = std::chrono::seconds(3);

  Inspector(Poller& poller, Subject& subject, std::string command, int size);

  [[nodiscard]] Result<> open();

  /// A silent portrait is provisional: it stands unless the rank's own comes in time.
  void hear(std::uint32_t serial, Portraits answers);
  /// Asks one rank, or with any_rank all. `on_done` may be called before this returns.
  void gather(int rank, Depth depth, std::function<void(Portraits)> on_done);

 private:
  struct Census {
    Question question;
    Instant deadline;
    Portraits portraits;
    std::vector<bool> has_answered;
    std::size_t missing;
    std::function<void(Portraits)> on_done;
  };

  void on_time();
  void conclude(std::uint32_t serial);
  void plan_next_step();
  void judge(Portraits answers);
  void serve(std::uint64_t visit, bool wants_ranks);
  [[nodiscard]] Picture picture_of(Portraits ranks) const;

  Subject& subject_;
  std::string command_;
  int size_;
  Instant start_ = real_clock().now();
  Alarm alarm_;
  Desk desk_;
  DeadlockWatch watch_;
  Instant next_step_ = Instant::max();
  std::map<std::uint32_t, Census> censuses_;  // By serial, and so by deadline.
  std::uint32_t last_serial_ = 0;
};

}  // namespace weft::bootstrap
