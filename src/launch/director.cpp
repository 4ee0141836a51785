#include "launch/director.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "bootstrap/messages.hpp"

namespace weft::launch {

Director::Director(const Layout& layout, bool survives, Mailbox& all_hosts, const Clock& clock)
    : layout_(layout),
      survives_(survives),
      all_hosts_(all_hosts),
      judge_(layout.size(), clock),
      hosts_(layout.shares.size()),
      parts_(layout.size()),
      is_given_up_(layout.size()),
      has_died_(layout.size()) {
  if (layout.spans_hosts())
    judge_.name_hosts([&](int rank) { return layout.shares[layout.host_of[rank]].name; });
}

void Director::hear(int host, const Message& report) {
  int rank = 0;
  const bool is_of_rank = report.topic >= Topic::joined && report.topic <= Topic::child_ended;
  const bool understood = is_of_rank ? report.read(rank) && layout_.has(rank) && hear_of_rank(rank, report)
                                     : hear_of_host(host, report);
  if (understood) return;
  judge_.condemn(
      {1, placed(host, fmt::format("a report of kind {} is malformed", static_cast<int>(report.topic)))});
}

bool Director::hear_of_host(int host, const Message& report) {
  std::string text;
  switch (report.topic) {
    case Topic::ready:
      hosts_[host] = Stage::ready;
      return true;
    case Topic::all_ended:
      hosts_[host] = Stage::ended;
      return true;
    case Topic::trouble: {
      int status = 0;
      if (!report.read(status, text)) return false;
      judge_.condemn({status, placed(host, text)});
      return true;
    }
    case Topic::notice: {
      LogLevel level{};
      if (!report.read(level, text)) return false;
      Log{LogLevel::info}.write(level, placed(host, text));
      return true;
    }
    case Topic::answer: {
      std::uint32_t serial = 0;
      Portraits answers;
      if (!report.read(serial, answers)) return false;
      for (Portrait& answer : answers) answer.host = layout_.shares[host].name;
      if (on_answer_) on_answer_(serial, std::move(answers));
      return true;
    }
    default:
      return false;
  }
}

bool Director::hear_of_rank(int rank, const Message& report) {
  Blob bytes;
  Ending ending;
  std::string call;
  switch (report.topic) {
    case Topic::joined: {
      bool wrapped = false;
      if (!report.read(rank, wrapped)) return false;
      judge_.joined(rank, wrapped);
      is_given_up_[rank] = false;  // A complaint may have met it on its way out.
      complainers_.erase(rank);
      return true;
    }
    case Topic::contribution:
      if (!report.read(rank, bytes)) return false;
      contribute(rank, std::move(bytes));
      return true;
    case Topic::left:
      judge_.left(rank);
      return true;
    case Topic::aborted:
      return report.read(rank, bytes) &&
             bootstrap::decode_abort(bytes).map([&](const auto& cause) { judge_.aborted(rank, cause); });
    case Topic::lost_touch: {
      int with = 0;
      if (!report.read(rank, with) || !layout_.has(with)) return false;
      give_up(rank, with);
      return true;
    }
    case Topic::died:
      announce({rank});
      return true;
    default:
      if (!report.read(rank, ending, call)) return false;
      if (report.topic == Topic::wrapped_ended) judge_.wrapped_process_ended(rank, ending, call);
      if (report.topic == Topic::child_ended) judge_.child_ended(rank, ending, call);
      return true;
  }
}

void Director::contribute(int rank, Blob part) {
  parts_[rank] = std::move(part);
  if (++contributions_ < parts_.size()) return;
  contributions_ = 0;
  all_hosts_.post({Topic::table, std::make_shared<const Blob>(bootstrap::encode_table(parts_))});
  // Before this, the others could not have got through MPI_Init without the dead.
  if (survives_)
    judge_.allow_deaths(
        [](std::string_view what) { Log().warning(fmt::format("{}; the job goes on", what)); });
}

void Director::announce(const std::vector<int>& deaths) {
  for (const int rank : deaths) {
    has_died_[rank] = true;
    if (const auto complaint = complainers_.extract(rank))
      Log().warning(fmt::format("rank {} could no longer reach rank {}", complaint.mapped(), rank));
  }
  // Where it ends the job, the first death says it all, and the rest would cost the square of the job's size.
  if (survives_ || !std::exchange(has_announced_death_, true)) all_hosts_.tell(Topic::deaths, deaths);
}

void Director::give_up(int rank, int on) {
  if (is_given_up_[rank] || is_given_up_[on]) return;
  is_given_up_[on] = true;
  complainers_[on] = rank;  // It is mentioned only if that one dies now: it may have died already, or left.
  all_hosts_.tell(Topic::kill, on);
}

void Director::lose(int host, const std::string& what) {
  if (std::exchange(hosts_[host], Stage::ended) == Stage::ended) {
    return Log().warning(what + "; its ranks had ended, but some of their output may be missing");
  }
  for (const int rank : layout_.shares[host].ranks) is_given_up_[rank] = true;
  if (const std::vector<int> deaths = judge_.lost(layout_.shares[host].ranks, what); !deaths.empty())
    announce(deaths);
}

void Director::note_start() {
  has_started_ = true;
  std::ranges::fill(hosts_, Stage::running);
}

std::vector<std::string> Director::hosts_not_ready() const {
  std::vector<std::string> names;
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    if (hosts_[host] == Stage::preparing) names.push_back(layout_.shares[host].name);
  }
  return names;
}

bool Director::has_ranks_running() const { return std::ranges::count(hosts_, Stage::running) != 0; }

void Director::answer_for(int host, const Question& question) const {
  Portraits answers;
  for (const int rank : layout_.shares[host].ranks) {
    const Portrait::State end = has_died_[rank] ? Portrait::State::dead : Portrait::State::finished;
    if (question.is_for(rank))
      answers.push_back({rank, has_started_ ? end : Portrait::State::starting, 0, layout_.shares[host].name});
  }
  on_answer_(question.serial, std::move(answers));
}

std::string Director::placed(int host, const std::string& text) const {
  return layout_.spans_hosts() ? fmt::format("on {}: {}", layout_.shares[host].name, text) : text;
}

}  // namespace weft::launch
