#pragma once

#include "bootstrap/inspection/picture.hpp"

namespace weft::bootstrap {

/// Decides whom to ask what, and from the answers whether a job is deadlocked. It does no I/O.
///
/// While the job runs it asks just one rank, the last that was found not to be blocked. Once that is, it
/// asks all of them three times. The second time, each sends a ping down every connection, behind all that
/// it has ever sent there. So if by the third every ping is answered and no mark has changed, nothing was on
/// its way, however slow the network is.
class DeadlockWatch {
 public:
  static constexpr Duration shortest_deadlock = std::chrono::seconds(3);

  struct Step {
    Duration after;
    int rank;  ///< Or any_rank for all.
    Depth depth;
  };
  enum class News : std::uint8_t { none, deadlock, recovery };

  [[nodiscard]] Step next_step() const noexcept;
  /// Takes the answers to next_step(). With `deadlock`, they are full portraits of all ranks.
  [[nodiscard]] News hear(const Portraits& answers);
  [[nodiscard]] Deadlock verdict() const noexcept { return verdict_; }

 private:
  enum class Stage : std::uint8_t { scouting, counting, sounding, confirming, reported };

  [[nodiscard]] bool is_stuck(const Portrait& portrait) const;
  [[nodiscard]] bool has_moved(const Portrait& portrait) const;
  [[nodiscard]] bool has_died(const Portrait& portrait) const;
  News start_over(int witness);

  Stage stage_ = Stage::scouting;
  int witness_ = 0;
  Duration patience_ = shortest_deadlock;
  std::vector<std::uint64_t> marks_;  // By rank.
  bool has_seen_threads_ = false;
  Deadlock verdict_ = Deadlock::none;
};

}  // namespace weft::bootstrap
