#include "launch/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bootstrap/messages.hpp"
#include "launch/launch.hpp"

namespace weft::launch {
namespace {

constexpr Duration at_once{};

}  // namespace

Verdict Verdict::on(const Error& error) {
  switch (error.code) {
    case Errc::invalid:
      return {usage_status, error.message};
    case Errc::denied:
      return {126, error.message};
    case Errc::unreachable:
      return {127, error.message};
    default:
      return {1, error.message};
  }
}

void Judge::joined(int rank, bool wrapped) {
  Rank& record = ranks_[rank];
  record.stage = Stage::inside;
  record.wrapped_process_runs = wrapped;
  if (++record.joins <= most_joins_) return;
  most_joins_ = record.joins;
  for (std::size_t other = 0; other < ranks_.size(); ++other) blame_if_absent(static_cast<int>(other));
}

void Judge::left(int rank) { ranks_[rank].stage = Stage::outside; }

void Judge::aborted(int rank, const bootstrap::Abort& cause) {
  ranks_[rank].stage = Stage::excused;
  const bool second_hand = cause.after_end_of >= 0 && cause.after_end_of != rank;
  blame(rank, bootstrap::exit_status(cause.status), cause.what,
        second_hand ? Evidence::hearsay : Evidence::firm, second_hand ? wait_for_cause : last_words);
}

void Judge::wrapped_process_ended(int rank, Ending ending, std::string_view call) {
  ranks_[rank].wrapped_process_runs = false;
  // Once it has left the job, what its end means is for the wrapper to say.
  if (ranks_[rank].stage == Stage::inside) blame_for_ending(rank, ending, call);
  blame_if_absent(rank);
}

void Judge::child_ended(int rank, Ending ending, std::string_view call) {
  Rank& record = ranks_[rank];
  record.child_ending = ending;
  if (record.stage == Stage::excused || (record.wrapped_process_runs && ending.is_success())) return;

  if (record.stage == Stage::inside || ending.how == Ending::How::killed) {
    blame_for_ending(rank, ending, call);
  } else if (record.joins < most_joins_) {
    blame_if_absent(rank);
  } else if (!ending.is_success()) {
    // After MPI_Finalize nobody waits for this rank, and the others may still be writing their results.
    blame(rank, ending.status(), ending.describe(), Evidence::firm,
          most_joins_ == 0 ? std::optional(wait_for_others) : std::nullopt);
  }
}

std::vector<int> Judge::lost(const std::vector<int>& ranks, const std::string& what) {
  std::vector<int> deaths;
  for (const int rank : ranks) {
    Rank& record = ranks_[rank];
    if (std::exchange(record.stage, Stage::excused) == Stage::inside) deaths.push_back(rank);
    record.wrapped_process_runs = false;
    record.child_ending = record.child_ending.value_or(Ending());
  }
  if (survives(static_cast<int>(deaths.size()), {1, what})) return deaths;
  condemn({1, what});
  return {};
}

void Judge::interrupted(int signal) {
  end_within(signal_ == 0 ? wait_after_signal : at_once);
  signal_ = signal;
}

void Judge::condemn(Verdict verdict) {
  record(std::move(verdict), Evidence::firm, at_once);
  end_within(at_once);
}

void Judge::close() {
  if (signal_ != 0) {
    record({128 + signal_, fmt::format("the job was killed, as {} did not end it", describe_signal(signal_))},
           Evidence::firm, at_once);
  }
  closed_ = true;
}

void Judge::blame_for_ending(int rank, Ending ending, std::string_view call) {
  std::string what = ending.describe();
  if (!call.empty()) what += fmt::format(" in {}", call);
  if (ending.how != Ending::How::killed) what += " without calling MPI_Finalize";
  if (ranks_[rank].stage == Stage::inside &&
      survives(1, {std::max(ending.status(), 1), fmt::format("{} {}", name_of(rank), what)})) {
    ranks_[rank].stage = Stage::excused;
    return;
  }
  const bool known = ending.how != Ending::How::unknown;
  blame(rank, std::max(ending.status(), 1), what, known ? Evidence::firm : Evidence::vague,
        known ? last_words : wait_for_cause);
}

bool Judge::survives(int deaths, Verdict otherwise) {
  if (!mourn_ || closed_ || deadline_) return false;
  deaths_ += deaths;
  if (deaths_ < std::ssize(ranks_)) {
    mourn_(otherwise.message);
  } else {
    otherwise.message += ", and no rank is left";
    record(std::move(otherwise), Evidence::firm, last_words);
  }
  return true;
}

void Judge::blame_if_absent(int rank) {
  const Rank& record = ranks_[rank];
  if (!record.child_ending || record.wrapped_process_runs || record.joins >= most_joins_) return;
  const std::string what = fmt::format("{} without calling MPI_Init{}, which other ranks have called",
                                       record.child_ending->describe(), record.joins > 0 ? " again" : "");
  blame(rank, std::max(record.child_ending->status(), 1), what, Evidence::firm, last_words);
}

void Judge::blame(int rank, int status, std::string_view what, Evidence evidence,
                  std::optional<Duration> wait) {
  const bool by_our_signal = signal_ != 0 && status == 128 + signal_;
  record({status, by_our_signal ? "the job was ended by " + describe_signal(signal_)
                                : fmt::format("{} {}", name_of(rank), what)},
         evidence, wait);
}

void Judge::record(Verdict verdict, Evidence evidence, std::optional<Duration> wait) {
  if (closed_) return;
  if (evidence > evidence_) {
    verdict_ = std::move(verdict);
    evidence_ = evidence;
  } else if (wait && !deadline_) {
    // The first failure let the job go on, so it does not explain the end.
    verdict_.message += "; then " + verdict.message;
  }
  // After a signal, the ranks that handle it keep their time, whatever becomes of the others.
  if (wait && signal_ == 0) end_within(*wait);
}

void Judge::end_within(Duration wait) {
  deadline_ = std::min(deadline_.value_or(Instant::max()), clock_.now() + wait);
}

std::string Judge::name_of(int rank) const {
  return host_of_ ? fmt::format("rank {} on {}", rank, host_of_(rank)) : fmt::format("rank {}", rank);
}

}  // namespace weft::launch
