#include "bootstrap/inspection/deadlock_watch.hpp"

#include <algorithm>
#include <utility>

namespace weft::bootstrap {
namespace {

using namespace std::chrono_literals;

/// A job whose threads have once proved the watch wrong will do so again.
constexpr int caution_after_a_false_alarm = 10;

}  // namespace

DeadlockWatch::Step DeadlockWatch::next_step() const noexcept {
  switch (stage_) {
    case Stage::scouting:
      return {1s, witness_, Depth::pulse};
    case Stage::counting:
      return {50ms, any_rank, Depth::pulse};
    case Stage::sounding:
      return {50ms, any_rank, Depth::sounding};
    case Stage::confirming:
      return {500ms, any_rank, Depth::full};
    case Stage::reported:
      break;
  }
  return {2s, any_rank, Depth::pulse};
}

bool DeadlockWatch::is_stuck(const Portrait& portrait) const {
  const auto is_for_good = [&](const Wait& wait) {
    return wait.awaits_only_the_job && wait.length >= patience_;
  };
  return portrait.is_gone() ||
         (portrait.state == Portrait::State::waiting && !portrait.has_traffic_under_way &&
          std::ranges::all_of(portrait.waits, is_for_good));
}

// A debugger that stops a rank of a deadlocked job has not freed it.
bool DeadlockWatch::has_moved(const Portrait& portrait) const {
  return portrait.state != Portrait::State::silent && portrait.state != Portrait::State::stopped &&
         (portrait.state == Portrait::State::running || portrait.mark != marks_[portrait.rank]);
}

bool DeadlockWatch::has_died(const Portrait& portrait) const {
  return stage_ == Stage::reported && portrait.state == Portrait::State::dead && has_moved(portrait);
}

DeadlockWatch::News DeadlockWatch::hear(const Portraits& answers) {
  const bool compares_marks = stage_ > Stage::counting;
  for (const Portrait& portrait : answers) {
    if ((stage_ != Stage::reported && !is_stuck(portrait)) || (compares_marks && has_moved(portrait))) {
      // A death does not show that the verdict was wrong.
      if (std::ranges::any_of(answers, [&](const Portrait& one) { return has_died(one); }))
        verdict_ = Deadlock::none;
      return start_over(portrait.rank);
    }
  }
  if (stage_ == Stage::reported) return News::none;
  if (stage_ == Stage::counting) {
    if (std::ranges::all_of(answers, &Portrait::is_gone)) return start_over(witness_);
    has_seen_threads_ = false;
    marks_.clear();
    for (const Portrait& portrait : answers) marks_.push_back(portrait.mark);
  }
  // A thread may send a message and end between two questions.
  has_seen_threads_ |=
      std::ranges::any_of(answers, [](const Portrait& one) { return one.other_threads > 0; });
  stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
  if (stage_ != Stage::reported) return News::none;
  verdict_ = has_seen_threads_ ? Deadlock::probable : Deadlock::certain;
  return News::deadlock;
}

DeadlockWatch::News DeadlockWatch::start_over(int witness) {
  stage_ = Stage::scouting;
  witness_ = witness;
  if (std::exchange(verdict_, Deadlock::none) != Deadlock::probable) return News::none;
  patience_ *= caution_after_a_false_alarm;
  return News::recovery;
}

}  // namespace weft::bootstrap
